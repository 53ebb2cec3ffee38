// Complex numbers for code that the host and CUDA's kernels share.
#pragma once

#ifdef __CUDACC__
#define FFTLIFT_SHARED __host__ __device__ __forceinline__
#else
#define FFTLIFT_SHARED inline
#endif

namespace fftlift {

template <class Real>
struct Complex {
  Real re = 0;
  Real im = 0;

  FFTLIFT_SHARED Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  FFTLIFT_SHARED Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  FFTLIFT_SHARED Complex operator*(Real b) const { return {re * b, im * b}; }
  FFTLIFT_SHARED Complex operator*(Complex b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  [[nodiscard]] FFTLIFT_SHARED Complex conjugate() const { return {re, -im}; }
};

}  // namespace fftlift
