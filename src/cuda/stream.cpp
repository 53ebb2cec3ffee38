#include "cuda/stream.h"

#include "cuda/ffts.h"
#include "cuda/kernels.h"

namespace fftlift::cuda {
namespace {

class CudaStream final : public Stream {
 public:
  explicit CudaStream(const Context& context) : context_(context) {
    context_.enter();
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
  }

  ~CudaStream() override {
    if (!context_.try_enter()) return;
    if (event_ != nullptr) cudaEventDestroy(event_);
    cudaStreamDestroy(stream_);
  }

  void copy(const Copy& copy) override {
    constexpr Bytes longest_pitch = 2_GiB - Bytes{1};
    context_.enter();
    if (copy.rows > 1 && std::max(copy.to_pitch, copy.from_pitch) <= longest_pitch) {
      return check(
          cudaMemcpy2DAsync(copy.to, copy.to_pitch.size(), copy.from, copy.from_pitch.size(),
                            copy.width.size(), static_cast<std::size_t>(copy.rows),
                            cudaMemcpyDefault, stream_),
          "copying rows");
    }
    for (Index row = 0; row < copy.rows; ++row) {
      check(cudaMemcpyAsync(copy.to + copy.to_pitch * row, copy.from + copy.from_pitch * row,
                            copy.width.size(), cudaMemcpyDefault, stream_),
            "copying");
    }
  }

  void run(const Step& step, const std::byte* from, std::byte* to) override {
    context_.enter();
    check(launch(step, from, to, stream_), "launching a kernel");
  }

  void run(const Pointwise& work, const std::byte* x, const std::byte* y, std::byte* z) override {
    context_.enter();
    check(launch(work, x, y, z, stream_), "launching a kernel");
  }

  void run(Fft& fft, Direction direction, std::byte* from, std::byte* to,
           std::byte* work) override {
    context_.enter();
    static_cast<CudaFft&>(fft).enqueue(direction, from, to, work, stream_);
  }

  void follow(Stream& other) override {
    context_.enter();
    if (event_ == nullptr) {
      check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "creating an event");
    }
    check(cudaEventRecord(event_, static_cast<CudaStream&>(other).stream_), "recording an event");
    check(cudaStreamWaitEvent(stream_, event_, 0), "waiting for an event");
  }

  void synchronize() override {
    context_.enter();
    check(cudaStreamSynchronize(stream_), "waiting for the GPU");
  }

  void* native() override { return stream_; }

 private:
  const Context& context_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
};

}  // namespace

std::unique_ptr<Stream> make_stream(const Context& context) {
  return std::make_unique<CudaStream>(context);
}

}  // namespace fftlift::cuda
