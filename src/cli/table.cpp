#include "cli/table.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/text.h"

namespace fftlift::cli {

void Table::print(std::FILE* file) const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += alignment_[i] == 'r' ? fmt::format("{:>{}}  ", row[i], widths[i])
                                   : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    fmt::print(file, "{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void show_progress(std::string_view text) {
  const bool on_terminal = isatty(STDERR_FILENO) != 0;
  fmt::print(stderr, "{}{}", text, on_terminal ? "\x1b[K\r" : "\n");
}

void end_progress() {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\x1b[K");
}

}  // namespace fftlift::cli
