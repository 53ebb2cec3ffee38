#include "core/log.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string>

namespace fftlift {
namespace {

std::atomic<LogLevel> threshold{LogLevel::warn};

// One write, so that the lines of threads and ranks do not mix.
void write_line(std::string_view message) {
  std::string line = "fftlift: ";
  for (const char c : message) line += c == '\n' || c == '\r' ? ' ' : c;
  line += '\n';
  [[maybe_unused]] const auto written = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace

void set_log_level(LogLevel level) { threshold = level; }

bool logs(LogLevel level) { return level <= threshold; }

void log(LogLevel level, std::string_view message) {
  if (logs(level)) write_line(message);
}

void stop_process(std::string_view message) {
  write_line(message);
  std::abort();
}

}  // namespace fftlift
