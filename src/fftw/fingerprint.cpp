#include "fftw/fingerprint.h"

#include <climits>
#include <span>

namespace fftlift::fftw {
namespace {

// FFTW has no call that tells a plan's direction or arrays, so these follow its own records, which
// are the same in 3.3.10 and 3.3.11.
struct Tensor {
  int rank;                       // INT_MAX for an empty problem
  alignas(Index) std::byte axes;  // a length and two strides for each
};

enum class ProblemKind : int { complex = 1, real_to_real = 2, real = 3, mpi_transpose = 7 };

struct PlannedProblem {
  const ProblemKind* kind;
  const Tensor* axes;
  const Tensor* batch;
  std::byte arrays;  // two addresses and each axis's kind for r2r; else four addresses
};

struct Handle {
  const void* steps;
  const PlannedProblem* problem;
};

// MKL's starts with its descriptor, its arrays, and the function that runs it in its direction.
constexpr int words_of_mkl_plan = 10;

class Hash {
 public:
  template <class Word>
  const std::byte* add(const void* start, int count) {
    const std::span words(static_cast<const Word*>(start), static_cast<std::size_t>(count));
    for (const Word word : words) {
      value_ = (value_ ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
      value_ ^= value_ >> 32U;
    }
    return static_cast<const std::byte*>(start) + words.size_bytes();
  }

  // Returns its rank.
  int add(const Tensor& tensor) {
    const int rank = tensor.rank == INT_MAX ? 0 : tensor.rank;
    add<int>(&tensor.rank, 1);
    add<Index>(&tensor.axes, 3 * rank);
    return rank;
  }

  [[nodiscard]] Fingerprint value() const { return Fingerprint{value_}; }

 private:
  std::uint64_t value_ = 1;
};

void add_problem(Hash& hash, const PlannedProblem& problem) {
  const ProblemKind kind = *problem.kind;
  hash.add<int>(problem.kind, 1);
  if (kind == ProblemKind::mpi_transpose) hash.add<Index>(&problem.axes, 5);
  if (kind < ProblemKind::complex || kind >= ProblemKind::mpi_transpose) return;
  const int rank = hash.add(*problem.axes);
  if (kind > ProblemKind::real) {
    // fftw_mpi's others go on with howmany, two addresses, and the sign, flags or kind.
    hash.add<int>(hash.add<Index>(&problem.batch, 3), 1);
    return;
  }
  hash.add(*problem.batch);
  // A complex problem goes backward by exchanging its real and imaginary arrays.
  const bool is_r2r = kind == ProblemKind::real_to_real;
  const std::byte* kinds = hash.add<std::uintptr_t>(&problem.arrays, is_r2r ? 2 : 4);
  hash.add<int>(kinds, is_r2r ? rank : kind == ProblemKind::real ? 1 : 0);
}

}  // namespace

Fingerprint fingerprint_of(Vendor vendor, const void* plan) {
  Hash hash;
  if (vendor == Vendor::fftw) add_problem(hash, *static_cast<const Handle*>(plan)->problem);
  if (vendor == Vendor::mkl) hash.add<std::uintptr_t>(plan, words_of_mkl_plan);
  return hash.value();
}

}  // namespace fftlift::fftw
