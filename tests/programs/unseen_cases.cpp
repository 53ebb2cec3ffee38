// Plans that pass between fftlift and code that it does not see, and plans that return to the CPU.
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <thread>

#include <utility>

#include "cases.h"

namespace {

// By the C library's own dlsym, which dlvsym still finds.
template <class Function>
Function* unseen(const char* name) {
  static void* const fftw = dlopen("libfftw3.so.3", RTLD_NOW);
  using Lookup = void*(void*, const char*);
  static auto* const lookup =
      reinterpret_cast<Lookup*>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.34"));
  return reinterpret_cast<Function*>(lookup(fftw, name));
}

#define UNSEEN(name) unseen<decltype(name)>(#name)

void unseen_executes() {
  std::vector<double> all = noise(4 * 96UL);
  for (std::size_t turn = 0; turn < 4; ++turn) {
    fftw_complex* array = as_complex(&all[96 * turn]);
    fftw_plan plan = fftw_plan_dft_1d(48, array, array, FFTW_FORWARD, quick);
    (turn % 2 == 0 ? fftw_execute : UNSEEN(fftw_execute))(plan);
    fftw_destroy_plan(plan);
    if (turn == 2) UNSEEN(fftw_cleanup)();
    show("all", all);
  }
}

// Each new plan gets the address of one that fftlift knew, and differs from it in one way.
void unseen_destroys() {
  std::vector<double> in = noise(512);
  std::vector<double> out(1024);
  struct Variant {
    int length, sign, stride, offset;
  };
  int reused = 0;
  for (const Variant other :
       {Variant{64, 1, 1, 0}, {32, -1, 1, 0}, {64, -1, 2, 0}, {64, -1, 1, 128}}) {
    const auto plan = [&](auto* planner, Variant variant) {
      const fftw_iodim axis{variant.length, 1, variant.stride};
      return planner(1, &axis, 0, nullptr, as_complex(in), as_complex(out) + variant.offset,
                     variant.sign, quick);
    };
    std::vector<fftw_plan> known(1000);
    for (fftw_plan& each : known) each = plan(fftw_plan_guru_dft, {64, -1, 1, 0});
    fftw_execute(known[0]);
    for (fftw_plan each : known) UNSEEN(fftw_destroy_plan)(each);
    std::vector<fftw_plan> fresh(known.size());
    for (fftw_plan& each : fresh) each = plan(UNSEEN(fftw_plan_guru_dft), other);
    for (fftw_plan each : fresh) {
      reused += static_cast<int>(std::ranges::count(known, each));
      std::ranges::fill(out, 0);
      UNSEEN(fftw_execute)(each);
      const std::vector<double> wanted = out;
      std::ranges::fill(out, 0);
      run_once(each);
      if (out != wanted) insist("same", false);
    }
    show("out", out.data(), 400);
  }
  static_cast<void>(std::fprintf(stderr, "%s\n", reused > 0 ? "reused" : "no address came again"));
}

// A plan of each kind and layout that was asked to be measured.
class Measured {
 public:
  static constexpr int kinds = 4;

  Measured(int kind, unsigned flags)
      : kind_(kind),
        memory_(noise(8 * length)),
        plan_(make(fftw_plan_guru_dft, fftw_plan_guru_split_dft, fftw_plan_guru_dft_r2c,
                   fftw_plan_guru_r2r, flags)) {}
  Measured(const Measured&) = delete;
  Measured& operator=(const Measured&) = delete;
  ~Measured() { fftw_destroy_plan(plan_); }

  [[nodiscard]] fftw_plan plan() const { return plan_; }
  [[nodiscard]] bool is_untouched() const { return memory_ == noise(memory_.size()); }

  std::vector<double> result(fftw_plan plan = nullptr) {
    std::ranges::copy(noise(memory_.size()), memory_.begin());
    fftw_execute(plan != nullptr ? plan : plan_);
    return memory_;
  }

  fftw_plan from_wisdom() {
    return make(UNSEEN(fftw_plan_guru_dft), UNSEEN(fftw_plan_guru_split_dft),
                UNSEEN(fftw_plan_guru_dft_r2c), UNSEEN(fftw_plan_guru_r2r),
                FFTW_MEASURE | FFTW_WISDOM_ONLY);
  }

  // True if FFTW itself has measured it, and the program's plan gives that plan's very bits.
  bool runs_measured() {
    fftw_plan known = from_wisdom();
    const bool is_same = known != nullptr && result(known) == result();
    fftw_destroy_plan(known);
    return is_same;
  }

 private:
  static constexpr std::size_t length = 360;

  fftw_plan make(auto* complex, auto* split, auto* real, auto* r2r, unsigned flags) {
    const fftw_iodim axis{length, 1, 1};
    const fftw_r2r_kind cosine = FFTW_REDFT10;
    const auto at = [&](std::size_t part) {
      return &memory_[2 * length * part + (kind_ == 3 ? 1 : 0)];
    };
    switch (kind_) {
      case 0:
        return complex(1, &axis, 0, nullptr, as_complex(at(0)), as_complex(at(0)), FFTW_BACKWARD,
                       flags);
      case 1: return split(1, &axis, 0, nullptr, at(1), at(0), at(3), at(2), flags);
      case 2: return real(1, &axis, 0, nullptr, at(0), as_complex(at(2)), flags);
      default: return r2r(1, &axis, 0, nullptr, at(0), at(1), &cosine, flags);
    }
  }

  int kind_;
  std::vector<double> memory_;
  fftw_plan plan_;
};

bool settles_measured(Measured& measured) {
  for (int turn = 0; turn < 3; ++turn) measured.result();
  return measured.runs_measured();
}

void measured_then_forked() {
  for (int kind = 0; kind < Measured::kinds; ++kind) {
    Measured measured(kind, FFTW_MEASURE);
    show("parent", measured.result());
    insist("child", status_of_child([&] { return settles_measured(measured); }) == 0);
  }
}

// The planner's settings have changed since, and another thread is planning all the while.
void measured_beside_planning() {
  fftw_init_threads();
  Measured measured(0, FFTW_MEASURE);
  fftw_plan_with_nthreads(2);
  {
    const std::jthread planner([](const std::stop_token& stop) {
      std::vector<double> array(1024);
      for (int turn = 0; !stop.stop_requested(); ++turn, usleep(50)) {
        const fftw_iodim axis{2 + turn % 500, 1, 1};
        const bool is_seen = case_argument == std::string("seen");
        fftw_plan plan = (is_seen ? fftw_plan_guru_dft : UNSEEN(fftw_plan_guru_dft))(
            1, &axis, 0, nullptr, as_complex(array), as_complex(array), FFTW_FORWARD, quick);
        (is_seen ? fftw_destroy_plan : UNSEEN(fftw_destroy_plan))(plan);
      }
    });
    for (int turn = 0; turn < 70; ++turn) show("result", measured.result().data(), 20);
  }
  insist("threads", fftw_planner_nthreads() == 2);
  fftw_plan_with_nthreads(1);
  insist("measured", measured.runs_measured());
}

// With wisdom, FFTW leaves the arrays alone, and gives the measured plan even to FFTW_ESTIMATE.
void planned_again_after_a_fork() {
  for (int kind = 0; kind < Measured::kinds; ++kind) {
    Measured(kind, FFTW_MEASURE).result();
    for (const unsigned flags : {FFTW_MEASURE, quick}) {
      insist("child", status_of_child([&] {
                        Measured again(kind, flags);
                        return again.is_untouched() && again.runs_measured();
                      }) == 0);
    }
  }
}

// FFTW measures the rows of a 2D plan with it, and so leaves the arrays alone for a plan of one
// row. Whether it has done so varies, so a plain run proves nothing here.
void part_of_a_measured_plan() {
  std::vector<double> array(2UL * 64 * 64);
  if (*case_argument == '\0') {
    run_once(
        fftw_plan_dft_2d(64, 64, as_complex(array), as_complex(array), FFTW_FORWARD, FFTW_MEASURE));
  } else {
    fftw_import_wisdom_from_filename(case_argument);
  }
  insist("child", status_of_child([&] {
                    std::ranges::copy(noise(array.size()), array.begin());
                    fftw_plan row = fftw_plan_dft_1d(64, as_complex(array), as_complex(array),
                                                     FFTW_FORWARD, FFTW_MEASURE);
                    return row != nullptr && array == noise(array.size());
                  }) == 0);
}

// The other precision's planner is in use at the fork, and the child's thread has little stack.
void measured_in_a_cramped_child() {
  static std::atomic<bool> is_inside{false};
  Measured measured(0, FFTW_MEASURE);
  measured.result();
  std::thread([] {
    fftwf_export_wisdom([](char /*letter*/, void* /*data*/) { is_inside = true, pause(); },
                        nullptr);
  }).detach();
  while (!is_inside) std::this_thread::yield();
  insist("child", status_of_child([&] {
                    pthread_attr_t attributes;
                    pthread_attr_init(&attributes);
                    pthread_attr_setstacksize(&attributes, 24576);
                    pthread_t thread{};
                    const auto execute = [](void* plan) -> void* {
                      for ([[maybe_unused]] const int turn : {0, 1, 2})
                        fftw_execute(static_cast<fftw_plan>(plan));
                      return nullptr;
                    };
                    pthread_create(&thread, &attributes, execute, measured.plan());
                    pthread_join(thread, nullptr);
                    return measured.runs_measured();
                  }) == 0);
}

// A pool of the program's may be waiting to plan, so such a plan is measured at once.
void measured_with_programs_threads() {
  fftw_init_threads();
  fftw_threads_set_callback(
      [](void* (*work)(char*), char* jobs, std::size_t job_size, int count, void* /*data*/) {
        for (std::size_t job = 0; std::cmp_less(job, count); ++job) work(jobs + job * job_size);
      },
      nullptr);
  fftw_plan_with_nthreads(2);
  Measured measured(0, FFTW_MEASURE);
  show("result", measured.result());
  fftw_plan known = measured.from_wisdom();
  insist("in_wisdom", known != nullptr);
  fftw_destroy_plan(known);
}

// A plan from wisdom has no cost.
void children_in_turn() {
  Measured measured(0, FFTW_MEASURE);
  measured.result();
  int measurings = 0;
  for (int turn = 0; turn < 4; ++turn)
    measurings += status_of_child([&] { return fftw_cost(measured.plan()) == 0; }) != 0 ? 1 : 0;
  state("measurings", measurings);
}

void save_measured() {
  for (int kind = 0; kind < Measured::kinds; ++kind) Measured(kind, FFTW_MEASURE).result();
  insist("saved", fftw_export_wisdom_to_filename(case_argument) == 1);
}

void load_measured() {
  insist("loaded", fftw_import_wisdom_from_filename(case_argument) == 1);
  for (int kind = 0; kind < Measured::kinds; ++kind) {
    Measured measured(kind, FFTW_MEASURE | FFTW_WISDOM_ONLY);
    insist("planned", measured.plan() != nullptr && measured.is_untouched());
    state("measured", measured.runs_measured() ? 1 : 0);
  }
}

void cost_of_measured() {
  Measured measured(0, FFTW_MEASURE);
  show("result", measured.result());
  insist("has_cost", fftw_cost(measured.plan()) > 0);
}

}  // namespace

Cases unseen_cases() {
  return {{"unseen_executes", unseen_executes},
          {"unseen_destroys", unseen_destroys},
          {"measured_then_forked", measured_then_forked},
          {"measured_beside_planning", measured_beside_planning},
          {"planned_again_after_a_fork", planned_again_after_a_fork},
          {"children_in_turn", children_in_turn},
          {"part_of_a_measured_plan", part_of_a_measured_plan},
          {"measured_in_a_cramped_child", measured_in_a_cramped_child},
          {"measured_with_programs_threads", measured_with_programs_threads},
          {"save_measured", save_measured},
          {"load_measured", load_measured},
          {"cost_of_measured", cost_of_measured}};
}
