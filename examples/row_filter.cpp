// row_filter [ROWS [FRAMES]]: a low-pass filter on frames of rows of 1024 complex floats. One frame
// is prepared while the last is on its way through the GPU.
#include <fftw3.h>

#include <fftlift/fftlift.hpp>

#include "compare.hpp"

namespace {

constexpr int length = 1024;
using Frame = std::vector<std::complex<float>>;

void acquire(Frame& frame, int number) {
  for (std::size_t i = 0; i < frame.size(); ++i) {
    frame[i] = {static_cast<float>(i * i % 101), static_cast<float>(number)};
  }
}

void accumulate(Frame& total, const Frame& frame) {
  for (std::size_t i = 0; i < frame.size(); ++i) total[i] += frame[i];
}

Frame filter_plain(int rows, int frames, const Frame& weights) {
  Frame frame(static_cast<std::size_t>(rows) * length);
  Frame total(frame.size());
  auto* data = reinterpret_cast<fftwf_complex*>(frame.data());
  const auto plan = [&](int sign) {
    return fftwf_plan_many_dft(1, &length, rows, data, nullptr, 1, length, data, nullptr, 1, length,
                               sign, FFTW_ESTIMATE);
  };
  fftwf_plan forward = plan(FFTW_FORWARD);
  fftwf_plan backward = plan(FFTW_BACKWARD);
  for (int number = 0; number < frames; ++number) {
    acquire(frame, number);
    fftwf_execute(forward);
    for (std::size_t i = 0; i < frame.size(); ++i) frame[i] *= weights[i % length];
    fftwf_execute(backward);
    accumulate(total, frame);
  }
  fftwf_destroy_plan(forward);
  fftwf_destroy_plan(backward);
  return total;
}

Frame filter_streamed(int rows, int frames, const Frame& weights) {
  Frame total(static_cast<std::size_t>(rows) * length);
  Frame frame = total;
  Frame next = total;
  acquire(frame, 0);
  for (int number = 0; number < frames; ++number) {
    fftlift::RowFilter job(rows, length, frame.data(), weights.data(), frame.data());
    acquire(next, number + 1);
    job.wait();
    accumulate(total, frame);
    frame.swap(next);
  }
  return total;
}

}  // namespace

int main(int argc, char** argv) try {
  const int rows = argument(argc, argv, 1, 1536);
  const int frames = argument(argc, argv, 2, 4);
  Frame weights(length);
  for (std::size_t k = 0; k < length / 8; ++k)
    weights[k] = weights[(length - k) % length] = 1.0F / length;
  return compare([&] { return filter_plain(rows, frames, weights); },
                 [&] { return filter_streamed(rows, frames, weights); }, 1e-6);
} catch (const std::exception& error) {
  return fail(error);
}
