// Rows of host data that go forward, through a filter and back in one trip over the link.
#pragma once

#include <atomic>

#include "core/geometry.h"

namespace fftlift {

// The program's thread makes and finishes it, and a helper runs it in between. It owns no array.
class FilterJob {
 public:
  // Starts the job. `rows` has two lengths. Throws resident::Failure.
  FilterJob(const Geometry& rows, const void* in, const void* weights, void* out);
  FilterJob(const FilterJob&) = delete;
  FilterJob& operator=(const FilterJob&) = delete;

  // Does the work here, with FFTW, if no GPU could.
  void finish();
  void run_on_gpu() noexcept;

 private:
  enum class State : std::uint8_t { queued, done, left_to_host };

  void run_on_host() const;

  Call call_;
  const std::byte* weights_;
  int process_;
  std::atomic<State> state_{State::left_to_host};
};

}  // namespace fftlift
