#include "routing/plan_reading.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "core/text.h"

namespace fftlift {
namespace {

// A line such as `(dft-direct-16-x6 "n1fv_16_avx"`.
struct Node {
  explicit Node(std::string_view line) : text(line) {
    const std::string_view name = line.substr(0, line.find(' '));
    for (std::size_t at = 1; at < name.size(); ++at) {
      Index number = 0;
      if (name[at] == '-' || !std::string_view("-/x").contains(name[at - 1]) ||
          std::from_chars(&name[at], name.end(), number).ec != std::errc{}) {
        continue;
      }
      const bool counts = name.substr(0, at).ends_with("-x");
      const auto value = static_cast<double>(number);
      if (counts) repeats *= value;
      if (!counts) sizes.push_back(value);
    }
    if (sizes.empty()) sizes.push_back(1);
  }

  [[nodiscard]] bool has(std::string_view word) const { return text.contains(word); }

  std::string_view text;
  std::vector<double> sizes;
  double repeats = 1;  // or threads, if it is a parallel loop
};

struct Part {
  double points = 0;  // that it transforms
  CpuWork work{};

  void fork(double threads) {
    work.forks += 1;
    work.wakes += threads - 1;
  }
};

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text), lines_(split(text, "\n")) {}

  // Indentation gives the tree, as FFTW 3.3 prints some nodes with a parenthesis too many.
  Part read() {
    const std::size_t depth = indentation();
    const Node node(lines_[next_++]);
    const std::string_view first_child = next_ < lines_.size() ? lines_[next_] : "";
    std::vector<Part> children;
    while (next_ < lines_.size() && indentation() > depth) children.push_back(read());
    Part part = children.empty()    ? leaf(node)
                : node.has("-ct-")  ? cooley_tukey(node, Node(first_child), children.back())
                : node.has("-thr-") ? parallel_loop(node, children)
                                    : sequence(node, children);
    ++part.work.calls;
    return part;
  }

  [[nodiscard]] bool is_at_end() const { return next_ == lines_.size(); }

 private:
  [[nodiscard]] std::size_t indentation() const {
    const auto at = static_cast<std::size_t>(lines_[next_].data() - text_.data());
    return at - (text_.rfind('\n', at) + 1);
  }

  static Codelet codelet_of(const Node& node) {
    if (!node.has("v_")) return node.text.starts_with("(dft") ? Codelet::complex : Codelet::real;
    if (node.has("_sse2") || node.has("_neon")) return Codelet::narrow;
    return node.has("\"n2") || node.has("\"t2") || node.has("\"t3") ? Codelet::streamlined
                                                                    : Codelet::wide;
  }

  static void add_steps(CpuWork& work, const Node& codelet, double size, double points,
                        bool twiddles) {
    work.steps[CpuWork::place_of(codelet_of(codelet), twiddles)] +=
        points * (2 + std::log2(std::max(size, 2.0)));
  }

  static Part leaf(const Node& node) {
    const double size = node.sizes.back();
    if (node.has("-direct")) {
      Part part{size * node.repeats};
      add_steps(part.work, node, size, part.points, false);
      return part;
    }
    if (node.has("-generic"))
      return {size, {.products = size * size * (node.text.starts_with("(dft") ? 2 : 1)}};
    double numbers = node.repeats;
    for (const double each : node.sizes) numbers *= each;
    return {0, {.copied_numbers = numbers}};
  }

  static Part cooley_tukey(const Node& node, const Node& twiddles, Part rest) {
    add_steps(rest.work, twiddles, node.sizes.back(), rest.points / node.repeats, true);
    if (node.repeats > 1) rest.fork(node.repeats);
    rest.work.threads = std::max(rest.work.threads, node.repeats);
    return rest;
  }

  // The first thread has the largest share.
  static Part parallel_loop(const Node& node, const std::vector<Part>& shares) {
    Part loop{0, shares.front().work};
    for (const Part& share : shares) loop.points += share.points;
    loop.work.wakes *= node.repeats;
    loop.work.threads *= node.repeats;
    loop.fork(node.repeats);
    return loop;
  }

  static Part sequence(const Node& node, const std::vector<Part>& steps) {
    const std::vector<double>& sizes = node.sizes;
    Part whole;
    const auto rearrange = [&](double points) { whole.work.rearranged_points += points; };
    if (sizes.size() > 1 && (node.has("-buffered-") || node.has("rdft2-rdft"))) {
      // All steps but the last run for each bufferful of rows.
      whole.points = sizes[0] * sizes[1];
      for (const Part& step : steps) {
        whole.work.add(step.work, &step == &steps.back() ? 1 : std::floor(sizes[1] / node.repeats));
      }
      if (node.has("rdft2-rdft")) rearrange(whole.points);
    } else if (node.has("bluestein") || node.has("rader")) {
      whole.points = sizes[0];
      whole.work.add(steps.front().work, 2);
      rearrange(3 * steps.front().points);
    } else {
      for (const Part& step : steps) {
        whole.points = std::max(whole.points, step.points * node.repeats);
        whole.work.add(step.work, node.repeats);
      }
      if (node.has("(redft") || node.has("(rodft") || node.has("dht-")) {
        whole.points = sizes[0] * node.repeats;
        rearrange(whole.points);
      }
    }
    return whole;
  }

  std::string_view text_;
  std::vector<std::string_view> lines_;
  std::size_t next_ = 0;
};

}  // namespace

void CpuWork::add(const CpuWork& next, double times) {
  for (const auto count : {&CpuWork::calls, &CpuWork::copied_numbers, &CpuWork::products,
                           &CpuWork::rearranged_points, &CpuWork::forks, &CpuWork::wakes})
    this->*count += next.*count * times;
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] += next.steps[i] * times;
  threads = std::max(threads, next.threads);
}

std::optional<CpuWork> read_plan(std::string_view text) {
  text = trimmed(text);
  if (!text.starts_with('(')) return std::nullopt;
  Reader reader(text);
  const Part plan = reader.read();
  if (!reader.is_at_end() || plan.points == 0 || !std::isfinite(plan.work.calls)) {
    return std::nullopt;
  }
  return plan.work;
}

}  // namespace fftlift
