#include "cuda/kernels.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "device/step_math.h"

namespace fftlift::cuda {
namespace {

constexpr unsigned block_threads = 256;
// Loads of several elements are in flight before the first store, which memory's latency needs.
constexpr int elements_per_thread = 4;

// A block covers blockDim.y lines, and blockDim.x * elements_per_thread positions of each.
struct Cover {
  dim3 block;
  unsigned blocks_per_line = 1;
  unsigned blocks = 1;
};

Cover cover(Index lines, Index positions, unsigned widest) {
  unsigned width = 1;
  while (width < widest && Index{width} * elements_per_thread < positions) width *= 2;
  // A slightly longer line, such as a half spectrum, would leave half of a wide block idle.
  if (width > 32 && positions < 8 * Index{width} * elements_per_thread) width = 32;
  const unsigned height = block_threads / width;
  const Index span = Index{width} * elements_per_thread;
  const Index blocks_per_line = (positions + span - 1) / span;
  return {dim3(width, height), static_cast<unsigned>(blocks_per_line),
          static_cast<unsigned>(blocks_per_line * ((lines + height - 1) / height))};
}

__device__ Index thread_line(unsigned blocks_per_line) {
  return Index{blockIdx.x / blocks_per_line} * blockDim.y + threadIdx.y;
}

template <class Load, class Store>
__device__ __forceinline__ void for_thread_positions(unsigned blocks_per_line, Index positions,
                                                     Load load, Store store) {
  const Index first =
      Index{blockIdx.x % blocks_per_line} * blockDim.x * elements_per_thread + threadIdx.x;
  decltype(load(0)) values[elements_per_thread];
#pragma unroll
  for (int k = 0; k < elements_per_thread; ++k) {
    if (const Index i = first + k * blockDim.x; i < positions) values[k] = load(i);
  }
#pragma unroll
  for (int k = 0; k < elements_per_thread; ++k) {
    if (const Index i = first + k * blockDim.x; i < positions) store(i, values[k]);
  }
}

template <class Real, Operation operation, RealKind kind = RealKind::r2hc>
__global__ void step_kernel(const __grid_constant__ Step step, const Real* __restrict__ from,
                            Real* __restrict__ to, unsigned blocks_per_line) {
  const Index line = thread_line(blocks_per_line);
  if (line >= step.line_count) return;
  const LineStart start = start_of_line(step, line);
  for_thread_positions(
      blocks_per_line, step.along.length,
      [&](Index i) { return step_value(step, operation, kind, from, start, i); },
      [&](Index i, Complex<Real> value) { store_step_value(step, to, start, i, value); });
}

template <class Real, Operation operation, std::size_t... kinds>
auto* kernel_for(RealKind kind, std::index_sequence<kinds...> /*all*/) {
  const std::array kernels{step_kernel<Real, operation, static_cast<RealKind>(kinds)>...};
  return kernels[static_cast<std::size_t>(kind)];
}

template <class Real>
auto* kernel_for(const Step& step) {
  constexpr auto kinds = std::make_index_sequence<static_cast<std::size_t>(RealKind::dst4) + 1>{};
  switch (step.operation) {
    case Operation::twiddle: return step_kernel<Real, Operation::twiddle>;
    case Operation::pad: return step_kernel<Real, Operation::pad>;
    case Operation::conjugate: return step_kernel<Real, Operation::conjugate>;
    case Operation::mirror: return step_kernel<Real, Operation::mirror>;
    case Operation::symmetrize: return step_kernel<Real, Operation::symmetrize>;
    case Operation::before_real: return kernel_for<Real, Operation::before_real>(step.kind, kinds);
    case Operation::after_real: return kernel_for<Real, Operation::after_real>(step.kind, kinds);
    default: return step_kernel<Real, Operation::copy>;
  }
}

template <class Real>
void launch_as(const Step& step, const std::byte* from, std::byte* to, cudaStream_t stream) {
  // When transposing, a square patch uses whole sectors on both sides.
  const bool transposes =
      step.rank > 0 && (std::abs(step.lines[0].from) < std::abs(step.along.from) ||
                        std::abs(step.lines[0].to) < std::abs(step.along.to));
  const unsigned widest = transposes ? 8 * std::max<Index>(1, 32 / step.line_count) : block_threads;
  const Cover grid = cover(step.line_count, step.along.length, std::min(widest, block_threads));
  kernel_for<Real>(step)<<<grid.blocks, grid.block, 0, stream>>>(
      step, reinterpret_cast<const Real*>(from), reinterpret_cast<Real*>(to), grid.blocks_per_line);
}

}  // namespace

cudaError_t launch(const Step& step, const std::byte* from, std::byte* to, cudaStream_t stream) {
  with_real_type(step.precision,
                 [&](auto real) { launch_as<decltype(real)>(step, from, to, stream); });
  return cudaGetLastError();
}

}  // namespace fftlift::cuda
