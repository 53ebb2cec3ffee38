#include "planner/plan_reading.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "core/text.h"

// The weights are a fit to random problems; docs/architecture.md has the method.
namespace fftlift {
namespace {

constexpr double per_call = 13;
constexpr double per_copied_number = 0.87;
constexpr double per_product = 0.65;          // of a transform by its definition
constexpr double per_rearranged_point = 4.5;  // around a transform of another kind or length

// A line such as `(dft-direct-16-x6 "n1fv_16_avx"`.
struct Node {
  explicit Node(std::string_view line) : text(line) {
    const std::string_view name = line.substr(0, line.find(' '));
    for (std::size_t at = 1; at < name.size(); ++at) {
      Index number = 0;
      if (name[at] == '-' || std::string_view("-/x").find(name[at - 1]) == std::string_view::npos ||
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

  [[nodiscard]] bool has(std::string_view word) const {
    return text.find(word) != std::string_view::npos;
  }

  std::string_view text;
  std::vector<double> sizes;
  double repeats = 1;  // or threads, if it is a parallel loop
};

struct Part {
  double points = 0;  // that it transforms
  CpuWork work{};

  void add(const Part& next, double times = 1) {
    work.butterflies += next.work.butterflies * times;
    work.forks += next.work.forks * times;
    work.wakes += next.work.wakes * times;
    work.threads = std::max(work.threads, next.work.threads);
  }

  void fork(double threads) {
    work.forks += 1;
    work.wakes += threads - 1;
  }
};

class Reader {
 public:
  Reader(std::string_view text, Precision precision)
      : text_(text), lines_(split(text, "\n")), precision_(precision) {}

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
    part.work.butterflies += per_call;
    return part;
  }

  [[nodiscard]] bool is_at_end() const { return next_ == lines_.size(); }

 private:
  [[nodiscard]] std::size_t indentation() const {
    const auto at = static_cast<std::size_t>(lines_[next_].data() - text_.data());
    return at - (text_.rfind('\n', at) + 1);
  }

  // For each point that a codelet of this size passes over.
  [[nodiscard]] double codelet(const Node& node, double size, bool twiddles) const {
    const double steps = (2 + std::log2(std::max(size, 2.0))) * (twiddles ? 2.15 : 1);
    if (!node.has("v_")) return steps * (node.text.starts_with("(dft") ? 1.4 : 0.74);
    const bool is_streamlined = node.has("\"n2") || node.has("\"t2") || node.has("\"t3");
    return steps * 0.88 * (node.has("_sse2") || node.has("_neon") ? 1 : 0.7) *
           (precision_ == Precision::f32 ? 0.7 : 1) * (is_streamlined ? 0.7 : 1);
  }

  [[nodiscard]] Part leaf(const Node& node) const {
    const double size = node.sizes.back();
    const double points = size * node.repeats;
    if (node.has("-direct")) return {points, {points * codelet(node, size, false)}};
    if (node.has("-generic")) {
      return {size, {size * size * per_product * (node.text.starts_with("(dft") ? 2 : 1)}};
    }
    double numbers = node.repeats;
    for (const double each : node.sizes) numbers *= each;
    return {0, {numbers * per_copied_number}};
  }

  [[nodiscard]] Part cooley_tukey(const Node& node, const Node& twiddles, Part rest) const {
    rest.work.butterflies +=
        rest.points * codelet(twiddles, node.sizes.back(), true) / node.repeats;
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
    const auto rearrange = [&](double points) {
      whole.work.butterflies += points * per_rearranged_point;
    };
    if (sizes.size() > 1 && (node.has("-buffered-") || node.has("rdft2-rdft"))) {
      // All steps but the last run for each bufferful of rows.
      whole.points = sizes[0] * sizes[1];
      for (const Part& step : steps) {
        whole.add(step, &step == &steps.back() ? 1 : std::floor(sizes[1] / node.repeats));
      }
      if (node.has("rdft2-rdft")) rearrange(whole.points);
    } else if (node.has("bluestein") || node.has("rader")) {
      whole.points = sizes[0];
      whole.add(steps.front(), 2);
      rearrange(3 * steps.front().points);
    } else {
      for (const Part& step : steps) {
        whole.points = std::max(whole.points, step.points * node.repeats);
        whole.add(step, node.repeats);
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
  Precision precision_;
};

}  // namespace

std::optional<CpuWork> read_plan(std::string_view text, Precision precision) {
  text = trimmed(text);
  if (!text.starts_with('(')) return std::nullopt;
  Reader reader(text, precision);
  const Part plan = reader.read();
  if (!reader.is_at_end() || plan.points == 0 || !std::isfinite(plan.work.butterflies)) {
    return std::nullopt;
  }
  return plan.work;
}

}  // namespace fftlift
