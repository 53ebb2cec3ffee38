#include "engine/gpu_checks.h"

#include <fmt/format.h>

#include <deque>
#include <numeric>

#include "system/mappings.h"

namespace fftlift {
namespace {

// A buffer on one GPU that holds consecutive numbers, and the means to see that it does.
class Sample {
 public:
  Sample(Backend& backend, DeviceId id, Bytes size)
      : size_(size),
        host_(size),
        pin_(backend.pin(host_.range())),
        memory_(backend.allocate(id, size)),
        stream_(backend.make_stream(id)) {}
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample() { drain(*stream_); }

  void fill(double first) {
    std::iota(numbers().begin(), numbers().end(), first);
    stream_->copy({memory_->data(), host_.data(), size_});
    stream_->synchronize();
  }

  bool holds(double first, double factor) {
    std::ranges::fill(numbers(), 0);
    stream_->copy({host_.data(), memory_->data(), size_});
    stream_->synchronize();
    return std::ranges::all_of(numbers(),
                               [&](double number) { return number == factor * first++; });
  }

  // Each runs on this sample's GPU.
  void copy(const Sample& from, const Sample& to) {
    stream_->copy({to.memory_->data(), from.memory_->data(), size_});
    stream_->synchronize();
  }
  void scale(const Sample& from, const Sample& to, double factor) {
    const Index count = std::ssize(numbers());
    stream_->run(Pointwise(Precision::f64, {1, 1, count})
                     .add({.z = Operand::row(to.memory_->data(), false, count),
                           .x = Operand::row(from.memory_->data(), false, count),
                           .a = {factor, 0}}));
    stream_->synchronize();
  }

 private:
  [[nodiscard]] std::span<double> numbers() const {
    return {reinterpret_cast<double*>(host_.data()), size_.size() / sizeof(double)};
  }

  Bytes size_;
  Pages host_;
  std::unique_ptr<Pin> pin_;
  std::unique_ptr<DeviceMemory> memory_;
  std::unique_ptr<Stream> stream_;
};

// `own`'s GPU writes to `other`'s and reads from it, by copies, and by kernels if it can reach it.
bool carries_data(Sample& own, Sample& other, bool has_access) {
  double first = 1;
  for (const bool by_kernel : {false, true}) {
    for (const auto& [from, to] : {std::pair{&own, &other}, {&other, &own}}) {
      if (by_kernel && !has_access) continue;
      from->fill(++first);
      to->fill(0);
      by_kernel ? own.scale(*from, *to, 1) : own.copy(*from, *to);
      if (!to->holds(first, 1)) return false;
    }
  }
  return true;
}

}  // namespace

void check_kernels(Backend& backend, DeviceId id) {
  Sample sample(backend, id, page_size());
  sample.fill(1);
  sample.scale(sample, sample, 2);
  if (!sample.holds(1, 2))
    throw DeviceError(DeviceError::Cause::lost, "a test kernel gave wrong numbers");
}

bool peers_carry_data(Backend& backend, const Gpus& gpus) {
  // By place in the list, so that a card that is listed twice is checked as two.
  std::deque<Sample> samples;
  for (const auto& gpu : gpus) samples.emplace_back(backend, gpu->id(), 256_KiB);
  for (std::size_t own = 0; own < gpus.size(); ++own) {
    for (std::size_t other = 0; other < gpus.size(); ++other) {
      if (other == own) continue;
      const DeviceId from = gpus[own]->id();
      const DeviceId to = gpus[other]->id();
      if (carries_data(samples[own], samples[other], backend.reach_peer(from, to))) continue;
      log(LogLevel::warn, fmt::format("transfers between GPUs {} and {} lose data, as they can "
                                      "under an IOMMU, so each transform will use one GPU",
                                      static_cast<int>(from), static_cast<int>(to)));
      return false;
    }
  }
  return true;
}

}  // namespace fftlift
