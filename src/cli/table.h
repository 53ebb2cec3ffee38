#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace fftlift::cli {

class Table {
 public:
  // `alignment` has an l or an r for each column.
  Table(std::vector<std::string> header, std::string alignment)
      : rows_{std::move(header)}, alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  void print(std::FILE* file) const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::string alignment_;
};

// On stderr: one line that is written over on a terminal, and a line each otherwise.
void show_progress(std::string_view text);
void end_progress();

}  // namespace fftlift::cli
