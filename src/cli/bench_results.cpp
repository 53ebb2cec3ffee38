#include "cli/bench_results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/table.h"
#include "core/notation.h"
#include "core/text.h"

namespace fftlift::cli {
namespace {

Bytes size_of(const Problem& problem) { return layout_of(problem, Side::in).bytes(); }

}  // namespace

void print_table(const Results& results) {
  std::vector<std::string> header{"problem", "size", "route"};
  for (const std::string& column : results.columns) {
    header.push_back(column == "fftw1"  ? "fftw x1"
                     : column == "fftw" ? fmt::format("fftw x{}", results.cores)
                                        : column);
    if (column != "floor") header.emplace_back("error");
  }
  Table table(header, std::string("lrl").append(header.size() - 3, 'r'));
  for (std::size_t i = 0; i < results.cases.size(); ++i) {
    const auto& [problem, habits] = results.cases[i];
    const auto& timings = results.timings[i];
    std::vector<std::string> row{
        fmt::format("{} {}", to_text(problem), fmt::join(habits.words(), " ")),
        to_text(size_of(problem)), timings[0].value_or(Timing{.route = "-"}).route};
    for (std::size_t column = 0; column < timings.size(); ++column) {
      const auto& timing = timings[column];
      row.push_back(timing ? to_text(timing->time) : "-");
      if (results.columns[column] == "floor") continue;
      row.push_back(timing && timing->error ? fmt::format("{:.0e}", *timing->error) : "-");
    }
    table.add(row);
  }
  fmt::print("{}, {} cores. Median time of one call; relative L2 error against FFTW.\n",
             results.gpu, results.cores);
  table.print(stdout);
}

void print_json(const Results& results) {
  nlohmann::ordered_json json{{"gpu", results.gpu}, {"cores", results.cores}};
  for (std::size_t i = 0; i < results.cases.size(); ++i) {
    const auto& [problem, habits] = results.cases[i];
    nlohmann::ordered_json entry{{"problem", to_text(problem)},
                                 {"bytes", size_of(problem).count},
                                 {"habits", habits.words()}};
    for (std::size_t column = 0; column < results.columns.size(); ++column) {
      auto& cell = entry[results.columns[column]];
      const auto& timing = results.timings[i][column];
      if (!timing) continue;
      cell["seconds"] = timing->time.count();
      if (timing->error)
        cell.update({{"error", *timing->error}, {"plan_seconds", timing->planning.count()}});
      if (!timing->route.empty()) cell["route"] = timing->route;
    }
    json["results"].push_back(entry);
  }
  fmt::print("{}\n", json.dump(2));
}

}  // namespace fftlift::cli
