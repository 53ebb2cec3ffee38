#include "cuda/stream.h"

#include <nvtx3/nvToolsExt.h>

#include <deque>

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
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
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

  void run(const Pointwise& work) override {
    context_.enter();
    check(launch(work, stream_), "launching a kernel");
  }

  void run(const Reduction& work, std::byte* scratch) override {
    context_.enter();
    check(launch(work, scratch, stream_), "launching a kernel");
  }

  void run(Fft& fft, Direction direction, std::byte* from, std::byte* to,
           std::byte* work) override {
    context_.enter();
    static_cast<CudaFft&>(fft).enqueue(direction, from, to, work, stream_);
  }

  void follow(Stream& other) override {
    context_.enter();
    cudaEvent_t event = spare_event();
    check(cudaEventRecord(event, static_cast<CudaStream&>(other).stream_), "recording an event");
    check(cudaStreamWaitEvent(stream_, event, 0), "waiting for an event");
  }

  Mark mark() override {
    context_.enter();
    check(cudaEventRecord(spare_event(), stream_), "recording an event");
    return Mark{++marked_};
  }

  bool has_reached(Mark mark) override {
    context_.enter();
    while (Mark{reached_} < mark) {
      const cudaError_t state = cudaEventQuery(events_.front());
      if (state == cudaErrorNotReady) return false;
      check(state, "waiting for the GPU");
      events_.push_back(events_.front());
      events_.pop_front();
      ++reached_;
    }
    return true;
  }

  void synchronize() override {
    context_.enter();
    check(cudaStreamSynchronize(stream_), "waiting for the GPU");
    reached_ = marked_;
  }

  void* native() override { return stream_; }

  void begin_range(const char* name) noexcept override {
    nvtxEventAttributes_t event{};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = name;
    nvtxDomainRangePushEx(domain_, &event);
  }

  void end_range() noexcept override { nvtxDomainRangePop(domain_); }

 private:
  cudaEvent_t spare_event() {
    const auto pending = static_cast<std::size_t>(marked_ - reached_);
    if (pending == events_.size()) {
      cudaEvent_t event = nullptr;
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
      events_.push_back(event);
    }
    return events_[pending];
  }

  const Context& context_;
  cudaStream_t stream_ = nullptr;
  nvtxDomainHandle_t domain_ = nvtxDomainCreateA("fftlift");
  std::deque<cudaEvent_t> events_;  // those of the marks not yet reached, then spare ones
  Index marked_ = 0;
  Index reached_ = 0;
};

}  // namespace

std::unique_ptr<Stream> make_stream(const Context& context) {
  return std::make_unique<CudaStream>(context);
}

}  // namespace fftlift::cuda
