#include <cuda_pipeline.h>

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <type_traits>

#include "cuda/kernels.h"
#include "device/pointwise_math.h"

namespace fftlift::cuda {
namespace {

// A device's arrays are aligned for one wide load or store, which the host's need not be.
template <class Real>
struct alignas(2 * sizeof(Real)) AlignedComplex : Complex<Real> {};

template <class Real, bool has_complex>
using ValueType = std::conditional_t<has_complex, AlignedComplex<Real>, Real>;

// Several elements share the cost of decoding each assignment.
template <class Value>
constexpr int per_thread = sizeof(Value) == 16 ? 2 : 4;

// Divides by a multiplication, which takes a third of the instructions.
struct Divisor {
  explicit Divisor(Index by) : value(by), inverse(UINT64_MAX / static_cast<std::uint64_t>(by)) {}

  // Returns the quotient, and leaves the remainder.
  __device__ Index divide(Index& number) const {
    const auto estimate =
        static_cast<Index>(__umul64hi(static_cast<std::uint64_t>(number), inverse));
    number -= estimate * value;
    const bool is_short = number >= value;
    if (is_short) number -= value;
    return estimate + is_short;
  }

  Index value;
  std::uint64_t inverse;
};

// The variables are in shared memory, as registers cannot be indexed. Each thread uses only its
// own.
template <class Real, bool has_complex>
__global__ void pointwise_kernel(const __grid_constant__ Pointwise work, Index count, Divisor rows,
                                 Divisor columns) {
  using Value = ValueType<Real, has_complex>;
  constexpr int elements = per_thread<Value>;
  extern __shared__ double2 shared[];
  const auto value_in = [&](int variable, int n) -> Value& {
    return reinterpret_cast<Value*>(shared)[(variable * elements + n) * blockDim.x + threadIdx.x];
  };
  const Index first = Index{blockIdx.x} * blockDim.x * elements + threadIdx.x;
  Triple positions[elements];
  const auto for_each_element = [&](int variable, auto visit) {
    const Operand& operand = work.variables[variable].operand;
#pragma unroll
    for (int n = 0; n < elements; ++n) {
      if (const Index element = first + n * blockDim.x; element < count)
        visit(value_in(variable, n), address_of<Real>(operand, element, positions[n]),
              has_complex && operand.is_complex);
    }
  };

  // All dense loads are in flight at once, which memory's latency needs.
  for (int variable = 0; variable < work.variable_count; ++variable) {
    if (!work.variables[variable].is_read || !work.variables[variable].operand.is_dense) continue;
    for_each_element(variable, [](Value& value, const Real* address, bool is_complex) {
      is_complex ? __pipeline_memcpy_async(&value, address, sizeof(Value))
                 : __pipeline_memcpy_async(&value, address, sizeof(Real));
    });
  }
  __pipeline_commit();
  // The others come meanwhile, by ordinary loads, which read a repeated element once for all
  // threads.
  if (!work.is_dense) {
#pragma unroll
    for (int n = 0; n < elements; ++n) {
      Triple& position = positions[n];
      position.k = first + n * blockDim.x;
      position.j = columns.divide(position.k);
      position.i = rows.divide(position.j);
    }
    for (int variable = 0; variable < work.variable_count; ++variable) {
      if (!work.variables[variable].is_read || work.variables[variable].operand.is_dense) continue;
      for_each_element(variable, [](Value& value, const Real* address, bool is_complex) {
        if (is_complex) {
          value = *reinterpret_cast<const Value*>(address);
        } else {
          reinterpret_cast<Real&>(value) = *address;
        }
      });
    }
  }
  __pipeline_wait_prior(0);

  for (int index = 0; index < work.assignment_count; ++index) {
    const FusedAssignment assignment = work.assignments[index];
    Value results[elements];
#pragma unroll
    for (int n = 0; n < elements; ++n) {
      const auto load = [&](Pointwise::VariableUse use) { return value_in(use.index, n); };
      if constexpr (has_complex) {
        results[n] = {complex_result<Real>(assignment, load)};
      } else {
        results[n] = real_result<Real>(assignment, load);
      }
    }
#pragma unroll
    for (int n = 0; n < elements; ++n) value_in(assignment.z.index, n) = results[n];
  }

  for (int variable = 0; variable < work.variable_count; ++variable) {
    if (!work.variables[variable].is_written) continue;
    for_each_element(variable, [](const Value& value, Real* address, bool is_complex) {
      if (is_complex) {
        *reinterpret_cast<Value*>(address) = value;
      } else {
        *address = reinterpret_cast<const Real&>(value);
      }
    });
  }
}

template <class Real, bool has_complex>
void launch_as(const Pointwise& work, cudaStream_t stream) {
  using Value = ValueType<Real, has_complex>;
  const Index count = work.shape.product();
  if (count == 0) return;
  // A block gets 48 KiB of shared memory without asking.
  const unsigned threads = work.variable_count <= Pointwise::most_variables / 2 ? 128 : 64;
  const Index span = Index{threads} * per_thread<Value>;
  pointwise_kernel<Real, has_complex>
      <<<static_cast<unsigned>((count + span - 1) / span), threads,
         static_cast<std::size_t>(span * work.variable_count) * sizeof(Value), stream>>>(
          work, count, Divisor(work.shape.j), Divisor(work.shape.k));
}

constexpr int reduction_threads = 256;

// No atomics, and a grid that depends on the count alone, so the result repeats bit for bit.
template <class Term>
__device__ void reduce_to(Complex<double>* totals, ReductionKind kind, Index count, Term term) {
  using BlockReduce = cub::BlockReduce<Complex<double>, reduction_threads>;
  __shared__ typename BlockReduce::TempStorage storage;
  const auto combine = [kind](Complex<double> a, Complex<double> b) {
    return combined(kind, a, b);
  };
  Complex<double> total;
  const Index step = Index{gridDim.x} * reduction_threads;
#pragma unroll 4
  for (Index element = Index{blockIdx.x} * reduction_threads + threadIdx.x; element < count;
       element += step)
    total = combine(total, term(element));
  total = BlockReduce(storage).Reduce(total, combine);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

// The kind is a constant here, so that the loads of several turns can be in flight.
template <class Real, ReductionKind kind>
__global__ void reduce_elements(Reduction work, Index count, Complex<double>* totals) {
  work.kind = kind;
  reduce_to(totals, kind, count,
            [&](Index element) { return reduction_term<Real>(work, element); });
}

__global__ void reduce_totals(ReductionKind kind, Index count, Complex<double>* result) {
  reduce_to(result, kind, count, [&](Index block) { return result[1 + block]; });
}

}  // namespace

cudaError_t launch(const Pointwise& work, cudaStream_t stream) {
  with_real_type(work.precision, [&](auto real) {
    using Real = decltype(real);
    (work.has_complex ? launch_as<Real, true> : launch_as<Real, false>)(work, stream);
  });
  return cudaGetLastError();
}

cudaError_t launch(const Reduction& work, std::byte* scratch, cudaStream_t stream) {
  const Index count = work.shape.product();
  const Index blocks = std::clamp<Index>(count / (4 * reduction_threads), 1, reduction_blocks);
  auto* result = reinterpret_cast<Complex<double>*>(scratch);
  with_real_type(work.precision, [&](auto real) {
    using Real = decltype(real);
    using Kind = ReductionKind;
    const auto kernels = {reduce_elements<Real, Kind::sum>, reduce_elements<Real, Kind::dot>,
                          reduce_elements<Real, Kind::squares>,
                          reduce_elements<Real, Kind::largest>};
    kernels.begin()[static_cast<int>(
        work.kind)]<<<static_cast<unsigned>(blocks), reduction_threads, 0, stream>>>(work, count,
                                                                                     result + 1);
  });
  reduce_totals<<<1, reduction_threads, 0, stream>>>(work.kind, blocks, result);
  return cudaGetLastError();
}

}  // namespace fftlift::cuda
