// `fftlift bench` on fftw_mpi problems, where it is itself the MPI program.
#include <dlfcn.h>
#include <fftw3.h>
#include <fmt/format.h>

#include <cmath>
#include <map>
#include <random>

#include "cli/bench_results.h"
#include "cli/libraries.h"
#include "cli/link_probe.h"
#include "cli/timing.h"
#include "core/notation.h"
#include "core/text.h"
#include "distributed/mpi_library.h"
#include "distributed/vote.h"
#include "fftw/loading.h"
#include "fftw/search.h"
#include "planner/distributed_schedule.h"
#include "system/host.h"

namespace fftlift::cli {
namespace {

using distributed::CommHandle;
using distributed::Communicator;
using Lookup = void*(void*, const char*);

template <class Result, class... Arguments>
Result call(void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

void* open_library(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

void* fftw_mpi(Precision precision) {
  const std::string file = fftw::file_stem(precision) + "_mpi.so.3";
  // conda-forge's does not name its MPI, and counts on the program to have loaded it.
  if (dlopen(file.c_str(), RTLD_NOW) == nullptr) dlopen("libmpi.so", RTLD_NOW | RTLD_GLOBAL);
  return open_library(file);
}

using Array = std::unique_ptr<std::byte, void (*)(void*)>;

// Aligned as by fftw_malloc.
Array allocate(Bytes bytes) {
  constexpr Bytes alignment{32};
  Array array(static_cast<std::byte*>(
                  std::aligned_alloc(alignment.size(), round_up(bytes, alignment).size())),
              std::free);
  if (!array) throw BadInput("there is no room for an array of " + to_text(bytes));
  return array;
}

// One problem's arrays on this rank, and its plans.
class Trial {
 public:
  Trial(const Case& timed, Communicator& ranks, CommHandle world)
      : problem_(timed.problem),
        estimates_(timed.habits.estimate),
        ranks_(ranks),
        world_(world),
        schedule_(problem_, each_rank_alone(ranks.size())) {
    for (const Axis& axis : problem_.axes) lengths_.push_back(axis.length);
    // Room for a slab cut either way, and for FFTW's scratch space. The rest is never touched.
    const Bytes room =
        schedule_.slab_bytes(schedule_.cut(Side::in), schedule_.cut(Side::in).length) * 2;
    in_ = allocate(room);
    if (problem_.placement == Placement::separate) out_ = allocate(room);
  }

  // fftlift's timing and plain FFTW's. `lookup` is fftlift's stand-in for dlsym.
  std::vector<std::optional<Timing>> race(Lookup* lookup, const char* (*route_of)(const void*)) {
    Contender plain = prepare(dlsym);
    time_in_turn({&plain});
    Contender lifted = prepare(lookup);
    const auto is_on_fftw = [&] { return std::string_view(route_of(lifted.plan.get())) == "fftw"; };
    // Default mode moves once it has paid for CUDA's start.
    constexpr Seconds ranks_moved_by{5};
    for (Seconds spent{}; spent < ranks_moved_by && is_on_fftw();)
      spent += std::max(sample(lifted), ranks_moved_by / 5000);
    // On FFTW the two differ by less than the machine drifts.
    is_on_fftw() ? time_in_turn({&plain, &lifted}) : time_in_turn({&lifted});
    lifted.timing.route = route_of(lifted.plan.get());
    return {lifted.timing, plain.timing};
  }

 private:
  struct Contender {
    Timing timing{};
    void* execute = nullptr;
    std::unique_ptr<void, void (*)(void*)> plan{nullptr, nullptr};
  };

  // With no time limit, as FFTW's MPI planner can hang or abort when one runs out.
  Contender prepare(Lookup* lookup) {
    const auto find = [&](const char* name) {
      return lookup(fftw_mpi(problem_.precision),
                    fftw::symbol_of(problem_.precision, name).c_str());
    };
    Contender contender{.execute = find("execute")};
    auto* destroy = reinterpret_cast<void (*)(void*)>(find("destroy_plan"));
    contender.timing.planning = time_of([&] { contender.plan = {make_plan(find), destroy}; });
    if (!contender.plan) throw BadInput("FFTW has no plan for " + to_text(problem_));
    return contender;
  }

  Seconds sample(const Contender& contender) {
    return slowest([&] { call<void>(contender.execute, contender.plan.get()); });
  }

  // The first ever to be timed is the reference for the errors.
  void time_in_turn(const std::vector<Contender*>& contenders) {
    std::map<const Contender*, std::vector<Seconds>> times;
    for (Seconds spent{};
         std::ssize(times[contenders[0]]) < calls_until_pinned + 5 || spent < Seconds{0.3};) {
      for (const Contender* contender : contenders)
        spent += times[contender].emplace_back(sample(*contender));
    }
    for (Contender* contender : contenders) {
      contender->timing.time =
          median({times[contender].begin() + calls_until_pinned, times[contender].end()});
      fill();
      sample(*contender);
      contender->timing.error = error();
    }
  }

  [[nodiscard]] Bytes slab_bytes(Side side, Index rank) const {
    return schedule_.slab_bytes(schedule_.cut(side), schedule_.cut(side).of(rank).count);
  }
  [[nodiscard]] std::byte* output() const { return (out_ ? out_ : in_).get(); }

  [[nodiscard]] void* make_plan(FunctionRef<void*(const char*)> find) const {
    const auto& [ranks, transposed_in, transposed_out, in_block, out_block, only_transposes] =
        *problem_.distribution;
    const unsigned flags = (estimates_ ? FFTW_ESTIMATE : FFTW_MEASURE) |
                           (transposed_in ? 1U << 29U : 0) | (transposed_out ? 1U << 30U : 0);
    const auto plan = [&](const char* name, auto... rest) {
      return call<void*>(find(name), static_cast<int>(lengths_.size()), lengths_.data(),
                         product_of_lengths(problem_.batch), in_block, out_block, in_.get(),
                         output(), world_, rest..., flags);
    };
    if (problem_.kind == Kind::c2c)
      return plan("mpi_plan_many_dft",
                  problem_.direction == Direction::forward ? FFTW_FORWARD : FFTW_BACKWARD);
    if (problem_.kind != Kind::r2r)
      return plan(problem_.kind == Kind::r2c ? "mpi_plan_many_dft_r2c" : "mpi_plan_many_dft_c2r");
    std::vector<int> kinds;
    kinds.reserve(problem_.axes.size());
    for (const Axis& axis : problem_.axes) kinds.push_back(std::to_underlying(axis.kind));
    return plan("mpi_plan_many_r2r", kinds.data());
  }

  // The ranks start together, and the last to end counts.
  Seconds slowest(FunctionRef<void()> work) {
    vote(ranks_, distributed::Standing::ready);
    Index nanoseconds =
        -std::chrono::duration_cast<std::chrono::nanoseconds>(time_of(work)).count();
    ranks_.minimum({&nanoseconds, 1});
    return std::chrono::nanoseconds(-nanoseconds);
  }

  void fill() const {
    std::minstd_rand random(static_cast<unsigned>(ranks_.rank() + 1));
    with_real_type(problem_.precision, [&]<class Real>(Real /*type*/) {
      std::generate_n(reinterpret_cast<Real*>(in_.get()),
                      slab_bytes(Side::in, ranks_.rank()) / Bytes{sizeof(Real)},
                      [&] { return static_cast<Real>(random() % 2001) / 1000 - 1; });
    });
  }

  double error() {
    const Layout layout = schedule_.slab(Side::out, ranks_.rank());
    std::vector<std::byte> result(layout.bytes().size());
    if (!result.empty()) gather(pack(layout).box, output(), {}, layout.bytes(), result.data());
    if (reference_.empty()) reference_ = result;
    std::array<long double, 2> sums{};
    with_real_type(problem_.precision, [&]<class Real>(Real /*type*/) {
      for (std::size_t i = 0; i < result.size() / sizeof(Real); ++i) {
        const double wanted = reinterpret_cast<const Real*>(reference_.data())[i];
        const double difference = reinterpret_cast<const Real*>(result.data())[i] - wanted;
        sums[0] += difference * difference;
        sums[1] += wanted * wanted;
      }
    });
    ranks_.sum(sums);
    return static_cast<double>(std::sqrt(sums[0] / sums[1]));
  }

  const Problem& problem_;
  bool estimates_;
  Communicator& ranks_;
  CommHandle world_;
  DistributedSchedule schedule_;
  std::vector<Index> lengths_;
  Array in_{nullptr, std::free};
  Array out_{nullptr, std::free};
  std::vector<std::byte> reference_;
};

// That of one process with the whole array and one GPU.
std::optional<Timing> floor_of(Problem problem) {
  problem.distribution.reset();
  try {
    static LinkProbe probe(quiet_options());
    return Timing{probe.floor(canonical(problem))};
  } catch (const DeviceError& error) {
    fmt::print(stderr, "fftlift: no floor for {}: {}\n", to_text(problem), error.what());
    return std::nullopt;
  }
}

void expect_timeable(const Case& timed, Index ranks) {
  const auto& [problem, habits] = timed;
  const auto refuse = [&](std::string_view why) {
    throw BadInput(fmt::format("cannot time {}: {}", to_text(problem), why));
  };
  if (!problem.distribution) refuse("the other problems are fftw_mpi's");
  if (problem.distribution->ranks != ranks)
    refuse(fmt::format("the job has {} rank(s); start it with mpirun", ranks));
  if (const char* why = why_not_distributed(problem)) refuse(why);
  if (habits.fresh || habits.replan || habits.fortran)
    refuse("--fresh, --replan and --fortran are not for fftw_mpi");
}

}  // namespace

int bench_distributed(const BenchSettings& settings) {
  fftw_mpi(Precision::f64);
  const auto& [mpi, why_none] = distributed::mpi_library();
  if (mpi == nullptr) throw std::runtime_error(why_none);
  const CommHandle world = mpi->initialize();
  const std::unique_ptr<Communicator> ranks = mpi->duplicate(world);
  const bool has_floor = std::ranges::contains(settings.peers, "floor");
  Results results{fmt::format("{} ranks", ranks->size()),
                  usable_cores(),
                  {"fftlift", "fftw_mpi"},
                  cases_for(settings, ranks->size()),
                  {}};
  if (has_floor) results.columns.insert(results.columns.begin() + 1, "floor");
  for (const Case& timed : results.cases) expect_timeable(timed, ranks->size());

  void* lifted = open_library(library_folder() / "libfftlift.so.0");
  auto* lookup = reinterpret_cast<Lookup*>(dlsym(lifted, "dlsym"));
  auto* route_of = reinterpret_cast<const char* (*)(const void*)>(dlsym(lifted, "fftlift_route"));
  for (const Case& timed : results.cases)
    results.timings.push_back(Trial(timed, *ranks, world).race(lookup, route_of));
  const bool prints = ranks->rank() == 0;
  mpi->finalize();
  if (!prints) return 0;
  for (std::size_t i = 0; has_floor && i < results.cases.size(); ++i)
    results.timings[i].insert(results.timings[i].begin() + 1, floor_of(results.cases[i].problem));
  (settings.json ? print_json : print_table)(results);
  return 0;
}

}  // namespace fftlift::cli
