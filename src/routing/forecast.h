// What GPUs would make of a whole run, from its processes' reports.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "core/report.h"
#include "routing/machine.h"

namespace fftlift {

// A node to imagine. What is not given is as the run found it.
struct Node {
  std::optional<int> cores{};
  std::optional<int> ranks{};
  std::optional<int> gpus{};

  [[nodiscard]] bool is_given() const { return cores || ranks || gpus; }
};

// The whole node that a process with these resources is on, changed by what is `given`.
Node node_of(const Resources& found, const Node& given = {});
// One rank's part of a whole node.
Resources part_of(const Node& node);

struct Forecast {
  Node node;
  double concurrency = 1;  // processes that ran at once, on average
  Seconds in_calls{};      // of the run's own time
  Seconds on_fftw{};       // the whole run, without fftlift
  Seconds with_gpus{};     // with each process's start, and its calls before the move
  Seconds once_moved{};    // without those, as in a part of a far longer run
  std::map<std::string, Seconds> problems{};  // all calls of each that would move
};

// Replays each process's calls through a Router. FFTW's times are the measured ones.
Forecast forecast(std::span<const Report> reports, Seconds run_time, const Options& options,
                  const Profile& profile, const Node& given = {});

}  // namespace fftlift
