// What is known of each problem. Equal problems share a record, so a program that plans for each
// call is treated as one that keeps its plan.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "core/problem.h"
#include "core/report.h"
#include "fftw/library.h"
#include "routing/router.h"

namespace fftlift {

// A program that plans a problem again gets the same plan from FFTW, while all of these are the
// same.
struct ReadingKey {
  const fftw::Instance* instance = nullptr;
  int threads = 1;
  unsigned flags = 0;
  Index wisdom_changes = 0;

  bool operator==(const ReadingKey&) const = default;
};

// All but the atomics are under the runtime's lock.
struct Record {
  std::size_t sequence = 0;
  std::optional<GpuRoute> gpu_route{};  // before any GPU has been looked at
  ReadingKey reading_key{};
  Times read_times{};  // of that plan
  History history{};
  bool is_prepared = false;  // its cuFFT plans have been asked for
  ProblemReport report{};
  // If the GPU was the slower for the latest execute: what another would need to get that verdict.
  std::atomic<std::size_t> last_slower{0};
  std::atomic<Route> last_route{Route::fftw};
  std::atomic<Index> executes{0};
  std::atomic<Index> nanoseconds{0};
  std::atomic<Index> shared_nanoseconds{0};  // the part of those that other threads' executes count
  std::atomic<Index> gpu_nanoseconds{0};
};

// Shares each record with the plans of its problem. It is used under the runtime's lock.
class Records {
 public:
  // Unless they are to be reported, the records of destroyed plans are dropped now and then,
  // but for those that are on their way to a GPU or have got there.
  explicit Records(bool keeps_all) : keeps_all_(keeps_all) {}

  std::shared_ptr<Record> of(const Problem& problem);
  // In the order of their first plans.
  [[nodiscard]] std::vector<ProblemReport> reports() const;

 private:
  bool keeps_all_;
  std::size_t next_sequence_ = 0;
  std::size_t next_sweep_ = 0;
  std::map<Problem, std::shared_ptr<Record>> records_;
};

// Writes to `pattern`, made particular to this process. A failure costs one line.
void write_report(const Report& report, const std::string& pattern, bool is_forked_child);

}  // namespace fftlift
