// The program's own pointwise work on a resident array, wherever its shards are.
#pragma once

#include <fftlift/fftlift.hpp>

#ifdef __CUDACC__
#include <cuda_runtime.h>
#define FFTLIFT_FUNCTOR __host__ __device__
#else
#define FFTLIFT_FUNCTOR
#endif

namespace fftlift {

// An element's place in the whole array. Axes past the rank are 0.
struct Position {
  std::ptrdiff_t i, j, k;
};

namespace detail {

template <class Element, class Functor>
FFTLIFT_FUNCTOR void visit(const fftlift_shard& shard, std::ptrdiff_t index,
                           const Functor& functor) {
  const std::ptrdiff_t row = index / shard.count[2];
  const std::ptrdiff_t i = row / shard.count[1];
  const std::ptrdiff_t j = row - i * shard.count[1];
  const std::ptrdiff_t k = index - row * shard.count[2];
  auto* data = static_cast<Element*>(shard.data);
  functor(data[i * shard.stride[0] + j * shard.stride[1] + k * shard.stride[2]],
          Position{shard.first[0] + i, shard.first[1] + j, shard.first[2] + k});
}

#ifdef __CUDACC__
template <class Element, class Functor>
__global__ void visit_all(fftlift_shard shard, std::ptrdiff_t count, Functor functor) {
  const std::ptrdiff_t index = static_cast<std::ptrdiff_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index < count) visit<Element>(shard, index, functor);
}

template <class Element, class Functor>
void launch(const fftlift_shard& shard, std::ptrdiff_t count, const Functor& functor) {
  const unsigned threads = 256;
  int previous = 0;
  cudaGetDevice(&previous);
  cudaSetDevice(shard.device);
  visit_all<Element><<<static_cast<unsigned>((count + threads - 1) / threads), threads, 0,
                       static_cast<cudaStream_t>(shard.stream)>>>(shard, count, functor);
  const cudaError_t error = cudaGetLastError();
  cudaSetDevice(previous);
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}
#else
template <class Element, class Functor>
void launch(const fftlift_shard& /*shard*/, std::ptrdiff_t /*count*/, const Functor& /*functor*/) {
  throw std::runtime_error("fftlift::for_each on a GPU must be compiled by nvcc");
}
#endif

}  // namespace detail

// Calls functor(Element&, Position) once for each element. Element is float or double for real
// data, and any pair of them, such as double2, for complex data.
template <class Element, class Functor>
void for_each(const ArrayRef& array, const Functor& functor) {
  for (const fftlift_shard& shard : array.shards()) {
    const bool is_complex = (shard.type & FFTLIFT_COMPLEX) != 0;
    const std::size_t real = (shard.type & FFTLIFT_FLOAT) != 0 ? sizeof(float) : sizeof(double);
    if (sizeof(Element) != (is_complex ? 2 * real : real) ||
        std::is_floating_point_v<Element> == is_complex) {
      throw std::invalid_argument("fftlift::for_each: the array's elements are of another type");
    }
    const std::ptrdiff_t count = shard.count[0] * shard.count[1] * shard.count[2];
    if (shard.device >= 0) {
      detail::launch<Element>(shard, count, functor);
      continue;
    }
    for (std::ptrdiff_t index = 0; index < count; ++index) {
      detail::visit<Element>(shard, index, functor);
    }
  }
}

}  // namespace fftlift
