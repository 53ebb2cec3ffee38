#include "abi/mpi_planners.h"

#include "abi/callers.h"
#include "abi/intercept.h"
#include "abi/notices.h"
#include "distributed/mpi_library.h"
#include "process/objects.h"
#include "process/shield.h"

namespace fftlift::abi {
namespace {

// Every argument is an integer or a pointer, so one type serves all planners and both MPI ABIs.
using Words = std::array<Word, 10>;
using Planner = void*(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

// One letter for each argument: rank, N for the lengths or n for one, howmany, the blocks a and b,
// in, out, comm, sign, K for the kinds or k for one, and flags.
struct Signature {
  std::string_view name;
  Kind kind;
  std::string_view arguments;
};

constexpr std::array<Signature, 19> signatures{{
    {"many_dft", Kind::c2c, "rNhabiocsf"}, {"dft", Kind::c2c, "rNiocsf"},
    {"dft_1d", Kind::c2c, "niocsf"},       {"dft_2d", Kind::c2c, "nniocsf"},
    {"dft_3d", Kind::c2c, "nnniocsf"},     {"many_dft_r2c", Kind::r2c, "rNhabiocf"},
    {"dft_r2c", Kind::r2c, "rNiocf"},      {"dft_r2c_2d", Kind::r2c, "nniocf"},
    {"dft_r2c_3d", Kind::r2c, "nnniocf"},  {"many_dft_c2r", Kind::c2r, "rNhabiocf"},
    {"dft_c2r", Kind::c2r, "rNiocf"},      {"dft_c2r_2d", Kind::c2r, "nniocf"},
    {"dft_c2r_3d", Kind::c2r, "nnniocf"},  {"many_r2r", Kind::r2r, "rNhabiocKf"},
    {"r2r", Kind::r2r, "rNiocKf"},         {"r2r_2d", Kind::r2r, "nniockkf"},
    {"r2r_3d", Kind::r2r, "nnniockkkf"},   {"many_transpose", Kind::r2r, "nnhabiocf"},
    {"transpose", Kind::r2r, "nniocf"},
}};

// Each has four forms: for float and double, and for C and Fortran, which has its own
// communicators.
struct Form {
  std::size_t index;
  static constexpr std::size_t count = signatures.size() * 4;

  [[nodiscard]] const Signature& signature() const { return signatures[index / 4]; }
  [[nodiscard]] Precision precision() const {
    return index % 2 == 0 ? Precision::f64 : Precision::f32;
  }
  [[nodiscard]] bool is_fortran() const { return index % 4 >= 2; }
};

std::optional<Form> form_named(std::string_view symbol) {
  const bool is_float = symbol.starts_with("fftwf_mpi_plan_");
  if (!is_float && !symbol.starts_with("fftw_mpi_plan_")) return std::nullopt;
  symbol.remove_prefix(symbol.find("plan_") + 5);
  const bool is_fortran = symbol.ends_with("_f03");
  if (is_fortran) symbol.remove_suffix(4);
  const auto* found = std::ranges::find(signatures, symbol, &Signature::name);
  if (found == signatures.end()) return std::nullopt;
  return Form{static_cast<std::size_t>(found - signatures.begin()) * 4 + (is_fortran ? 2 : 0) +
              (is_float ? 1 : 0)};
}

constinit std::array<std::atomic<Planner*>, Form::count> real_planners{};

struct Arguments {
  Request request;
  std::vector<fftw_iodim64> axes{};
  fftw_iodim64 batch{1, 0, 0};
  std::vector<fftw_r2r_kind> kinds{};
  Word comm = 0;
};

Arguments read_arguments(Form form, const Words& words) {
  constexpr unsigned transposed_in = 1U << 29U;
  constexpr unsigned transposed_out = 1U << 30U;
  const Signature& signature = form.signature();
  Arguments read{{signature.kind, form.precision()}};
  Request& request = read.request;
  Distribution& spread = request.distribution.emplace();
  std::size_t rank = 0;
  for (std::size_t i = 0; i < signature.arguments.size(); ++i) {
    const Word word = words[i];
    // The upper half of an int's register may hold anything.
    const auto number = static_cast<int>(word);
    switch (signature.arguments[i]) {
      case 'r': rank = static_cast<std::size_t>(std::max(number, 0)); break;
      case 'N':
        for (const Index length : std::span(reinterpret_cast<const Index*>(word), rank))
          read.axes.push_back({length, 0, 0});
        break;
      case 'n': read.axes.push_back({word, 0, 0}); break;
      case 'h': read.batch.n = word; break;
      case 'a': spread.in_block = word; break;
      case 'b': spread.out_block = word; break;
      case 'i': request.arrays.in = {reinterpret_cast<std::byte*>(word)}; break;
      case 'o': request.arrays.out = {reinterpret_cast<std::byte*>(word)}; break;
      case 'c': read.comm = word; break;
      case 's': request.sign = number; break;
      case 'K':
        read.kinds.assign_range(std::span(reinterpret_cast<const fftw_r2r_kind*>(word), rank));
        break;
      case 'k': read.kinds.push_back(static_cast<fftw_r2r_kind>(number)); break;
      default: request.flags = static_cast<unsigned>(number);
    }
  }
  spread.transposed_in = (request.flags & transposed_in) != 0;
  spread.transposed_out = (request.flags & transposed_out) != 0;
  spread.only_transposes = signature.name.ends_with("transpose");
  read.kinds.resize(read.axes.size(), FFTW_R2HC);
  request.kinds = read.kinds.data();
  return read;
}

void* plan_on_ranks(Form form, const Words& words) noexcept {
  Planner* planner = real_planners[form.index];
  const auto real = [&] { return std::apply(planner, words); };
  const auto* code = reinterpret_cast<const void*>(planner);
  const fftw::Library& fftw =
      callers_library(form.precision(), fftw::function_named("execute_r2r"), code);
  const distributed::MpiLibrary* library = nullptr;
  shielded([&] { library = &distributed::mpi_library(); });

  Arguments read = read_arguments(form, words);
  Distribution& spread = *read.request.distribution;
  auto comm = static_cast<distributed::CommHandle>(read.comm);
  if (distributed::Mpi* mpi = library->calls) {
    if (form.is_fortran()) comm = mpi->from_fortran(static_cast<int>(read.comm));
    spread.ranks = mpi->size(comm);
  }
  auto problem =
      describe(read.request, static_cast<int>(read.axes.size()), read.axes.data(), 1, &read.batch);
  if (!problem || read.axes.empty() || spread.in_block < 0 || spread.out_block < 0) return real();
  return plan_distributed(std::make_unique<PlanInfo>(std::move(*problem), read.request.arrays,
                                                     read.request.flags, &fftw),
                          comm, code, real);
}

template <std::size_t index>
void* stand_in(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j) {
  return plan_on_ranks({index}, {a, b, c, d, e, f, g, h, i, j});
}

constexpr auto stand_ins = []<std::size_t... indices>(std::index_sequence<indices...> /*all*/) {
  return std::array<Planner*, Form::count>{stand_in<indices>...};
}(std::make_index_sequence<Form::count>{});

// Null if there are several, as an import that is not bound yet does not show whose it is.
void* only_definition(std::string_view symbol) {
  void* found = nullptr;
  int count = 0;
  for_each_object([&](const LoadedObject& object) {
    if (void* address = object.find(symbol); address != nullptr && count++ == 0) found = address;
  });
  return count == 1 ? found : nullptr;
}

}  // namespace

void bind_mpi_planners() {
  bool has_fftw_mpi = false;
  for_each_object([&](const LoadedObject& object) {
    has_fftw_mpi = has_fftw_mpi || object.find("fftw_mpi_init") != nullptr ||
                   object.find("fftwf_mpi_init") != nullptr;
  });
  if (!has_fftw_mpi) return;
  for_each_object([](const LoadedObject& object) {
    if (!object.lacks_any([](const char* name) { return *name == 'f' && is_mpi_planner(name); }))
      return;
    object.for_each_import([&](const LoadedObject::Import& import) {
      if (!is_mpi_planner(import.name) || object.find(import.name) != nullptr) return;
      void* real = only_definition(import.name);
      if (real != nullptr)
        object.bind(
            std::array{LoadedObject::Binding{import.slot, routed_mpi_planner(import.name, real)}});
    });
  });
}

bool is_mpi_planner(std::string_view symbol) { return form_named(symbol).has_value(); }

void* routed_mpi_planner(std::string_view symbol, void* found) {
  const std::optional<Form> form = form_named(symbol);
  if (!form || found == nullptr || found != only_definition(symbol)) return found;
  real_planners[form->index] = reinterpret_cast<Planner*>(found);
  return reinterpret_cast<void*>(stand_ins[form->index]);
}

}  // namespace fftlift::abi
