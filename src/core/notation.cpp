#include "core/notation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <span>

#include "core/text.h"

namespace fftlift {
namespace {

constexpr std::array<std::string_view, 3> kind_names{"c2c", "r2c", "c2r"};
constexpr std::array<std::string_view, 11> real_kind_names{
    "r2hc", "hc2r", "dht", "dct1", "dct3", "dct2", "dct4", "dst1", "dst3", "dst2", "dst4"};
constexpr Index largest_number = Index{1} << 40U;
constexpr Index most_ranks = Index{1} << 20U;

std::string kind_text(const Problem& problem) {
  if (problem.distribution && problem.distribution->only_transposes) return "transpose";
  if (problem.kind != Kind::r2r) {
    return std::string(kind_names[static_cast<std::size_t>(problem.kind)]);
  }
  std::vector<std::string_view> names;
  names.reserve(problem.axes.size());
  for (const Axis& axis : problem.axes) {
    names.push_back(real_kind_names[static_cast<std::size_t>(axis.kind)]);
  }
  if (names.empty()) return "r2hc";
  if (std::ranges::count(names, names[0]) == std::ssize(names)) names.resize(1);
  return fmt::format("{}", fmt::join(names, "+"));
}

std::string lengths_text(const std::vector<Axis>& axes) {
  std::vector<Index> lengths(axes.size());
  std::ranges::transform(axes, lengths.begin(), &Axis::length);
  return lengths.empty() ? "1" : fmt::format("{}", fmt::join(lengths, "x"));
}

std::string strides_text(const Layout& layout) {
  std::vector<Index> strides;
  strides.reserve(layout.extents.size());
  for (const Extent& extent : layout.extents) strides.push_back(extent.stride / layout.width());
  return fmt::format("{}", fmt::join(strides, "/"));
}

Index parse_whole(std::string_view text, Index least) {
  const auto value = parse_integer(text);
  if (!value || *value < least || *value > largest_number) {
    throw BadInput(fmt::format("'{}' is not a whole number from {} to 2^40", text,
                               least < 0 ? "-2^40" : std::to_string(least)));
  }
  return *value;
}

struct Power {
  Index base;
  Index exponent;
};

Power parse_power(std::string_view text, Index least) {
  const std::size_t caret = text.find('^');
  if (caret == std::string_view::npos) return {parse_whole(text, least), 1};
  return {parse_whole(text.substr(0, caret), 2), parse_whole(text.substr(caret + 1), 0)};
}

Index value_of(Power power) {
  Index value = 1;
  for (Index i = 0; i < power.exponent; ++i) {
    if (power.base > largest_number / value)
      throw BadInput(fmt::format("{}^{} is more than 2^40", power.base, power.exponent));
    value *= power.base;
  }
  return value;
}

Index parse_number(std::string_view text, Index least) {
  return value_of(parse_power(text, least));
}

// 2^20 and 3^9 are one length each, and 256^3 is a cube. For a batch, the two are the same.
std::vector<Axis> parse_lengths(std::string_view text, bool is_batch = false) {
  constexpr Index most_repeats = 4;
  constexpr Index shortest_side = 16;
  std::vector<Axis> axes;
  for (const auto piece : split(text, "x*")) {
    const Power power = parse_power(piece, 1);
    if (is_batch || power.base == 2 || power.exponent < 2 || power.exponent > most_repeats) {
      axes.push_back({value_of(power)});
      continue;
    }
    const std::vector<Axis> sides(static_cast<std::size_t>(power.exponent), {power.base});
    if (power.base < shortest_side) {
      throw BadInput(fmt::format("'{}' could mean {} or {}: write one of these", piece,
                                 lengths_text(sides), value_of(power)));
    }
    axes.append_range(sides);
  }
  return axes;
}

void parse_kind(std::string_view text, Problem& problem) {
  if (const auto* name = std::ranges::find(kind_names, text); name != kind_names.end()) {
    problem.kind = static_cast<Kind>(name - kind_names.begin());
    return;
  }
  problem.kind = Kind::r2r;
  if (text == "transpose" && problem.distribution) {
    problem.distribution->only_transposes = true;
    return;
  }
  const auto names = split(text, "+");
  if (names.size() != 1 && names.size() != problem.axes.size()) {
    throw BadInput(fmt::format("{} kinds for {} axes", names.size(), problem.axes.size()));
  }
  for (std::size_t i = 0; i < problem.axes.size(); ++i) {
    const std::string_view wanted = names[i % names.size()];
    const auto* name = std::ranges::find(real_kind_names, wanted);
    if (name == real_kind_names.end()) {
      throw BadInput(fmt::format(
          "'{}' is not a kind; use c2c, r2c, c2r, r2hc, hc2r, dht, dct1 to dct4 or dst1 to dst4",
          wanted));
    }
    problem.axes[i].kind = static_cast<RealKind>(name - real_kind_names.begin());
    if (wanted == "dct1" && problem.axes[i].length < 2) throw BadInput("dct1 needs 2 elements");
  }
}

// The words after the lengths. Each is taken once, so that those left over are the unknown ones.
class Words {
 public:
  void add(std::string_view word) {
    const auto parts = split(word, "=");
    std::string name(parts[0]);
    std::erase_if(name, [](char c) { return c == '-' || c == '_' || c == ' '; });
    if (name.empty() && parts.size() == 1) return;
    if (parts.size() > 2 || !words_.emplace(name, parts.size() == 2 ? parts[1] : "").second) {
      throw BadInput(fmt::format("'{}' is given more than one value", parts[0]));
    }
  }

  std::optional<std::string_view> value(const std::string& name) {
    const auto word = words_.extract(name);
    return word ? std::optional{word.mapped()} : std::nullopt;
  }

  bool flag(const std::string& name) {
    const auto word = value(name);
    if (word && !word->empty()) throw BadInput(fmt::format("'{}' takes no value", name));
    return word.has_value();
  }

  void expect_no_more() const {
    if (words_.empty()) return;
    throw BadInput(fmt::format(
        "'{}' is not one of float, double, forward, backward, inplace, split, preserve, columns, "
        "batch=, stride=, is=, os=, mpi=, transposed-in, transposed-out and blocks=",
        words_.begin()->first));
  }

 private:
  std::map<std::string, std::string_view> words_;
};

void parse_strides(Words& words, Side side, Problem& problem) {
  const Layout layout = layout_of(problem, side);
  const auto given = words.value(side == Side::in ? "is" : "os");
  if (!given) return;
  const auto strides = split(*given, "/");
  if (strides.size() != layout.extents.size()) {
    throw BadInput(fmt::format("{} strides for {} axes", strides.size(), layout.extents.size()));
  }
  auto stride = strides.begin();
  for (auto* axes : {&problem.batch, &problem.axes}) {
    for (Axis& axis : *axes) {
      axis.stride(side) = parse_number(*stride++, -largest_number) * layout.width();
    }
  }
}

// `ranks` is what a bare "mpi" stands for.
std::optional<Distribution> parse_distribution(Words& words, std::optional<Index> ranks) {
  const auto given = words.value("mpi");
  Distribution spread{1, words.flag("transposedin"), words.flag("transposedout")};
  if (const auto blocks = words.value("blocks")) {
    const auto each = split(*blocks, "/");
    if (each.size() != 2)
      throw BadInput("blocks needs the input's and the output's, such as blocks=8/0");
    spread.in_block = parse_number(each[0], 0);
    spread.out_block = parse_number(each[1], 0);
  }
  if (!given && spread == Distribution{}) return std::nullopt;
  if (given && !given->empty()) ranks = parse_number(*given, 1);
  if (!ranks) throw BadInput("an fftw_mpi problem needs its number of ranks, such as mpi=16");
  if (*ranks > most_ranks) throw BadInput("it has more than 2^20 ranks");
  spread.ranks = *ranks;
  return spread;
}

std::string distribution_text(const Distribution& spread) {
  std::string text = fmt::format(",mpi={}", spread.ranks);
  if (spread.transposed_in) text += ",transposed-in";
  if (spread.transposed_out) text += ",transposed-out";
  if (spread.in_block > 0 || spread.out_block > 0)
    text += fmt::format(",blocks={}/{}", spread.in_block, spread.out_block);
  return text;
}

void parse_extras(Words& words, Problem& problem) {
  Extras& extras = problem.extras;
  extras = {1, words.flag("orthogonal"), words.flag("realin"), words.flag("conjugated")};
  if ((extras.orthogonal && problem.kind != Kind::r2r) ||
      (extras.real_input && problem.kind != Kind::c2c) ||
      (extras.conjugated && !halves_last_axis(problem.kind)))
    throw BadInput("orthogonal is for r2r kinds, real-in for c2c, and conjugated for r2c and c2r");
  if (const auto scale = words.value("scale")) {
    const char* end = std::to_address(scale->end());
    const auto parsed = std::from_chars(std::to_address(scale->begin()), end, extras.scale);
    if (parsed.ptr != end || parsed.ec != std::errc{} || !std::isfinite(extras.scale))
      throw BadInput(fmt::format("the scale '{}' is not a number", *scale));
  }
  const auto text = words.value("given");
  if (!text) return;
  const std::vector<Axis> given = parse_lengths(*text);
  const std::vector<Index> whole = layout_of(problem, Side::in).shape();
  if (given.size() != problem.axes.size())
    throw BadInput(fmt::format("{} given lengths for {} axes", given.size(), problem.axes.size()));
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Index length = whole[problem.batch.size() + i];
    if (given[i].length > length) throw BadInput("a given length is more than the input's");
    if (given[i].length < length) problem.axes[i].given = given[i].length;
  }
}

std::string extras_text(const Problem& problem) {
  std::string text;
  if (problem.extras.real_input) text += ",real-in";
  if (problem.extras.conjugated) text += ",conjugated";
  if (problem.extras.orthogonal) text += ",orthogonal";
  if (problem.pads_input()) {
    const std::vector<Index> shape = layout_of(problem, Side::in).shape();
    text += fmt::format(",given={}", fmt::join(std::span(shape).last(problem.axes.size()), "x"));
  }
  if (problem.extras.scale != 1) text += fmt::format(",scale={}", problem.extras.scale);
  return text;
}

// Spreads the elements `spacing` apart and, for columns, makes the batch the innermost axis.
void lay_out(Problem& problem, Index spacing, bool columns) {
  problem = with_dense_strides(std::move(problem));
  const Index members = product_of_lengths(problem.batch);
  for (Axis& axis : problem.axes) {
    axis.in *= spacing * (columns ? members : 1);
    axis.out *= spacing * (columns ? members : 1);
  }
  if (columns) {
    problem.batch = {
        {members, element_width(problem, Side::in), element_width(problem, Side::out)}};
  }
  for (Axis& axis : problem.batch) {
    axis.in *= spacing;
    axis.out *= spacing;
  }
}

Problem parse_lower_case(std::string_view text, std::optional<Index> ranks) {
  const auto pieces = split(text, ",");
  const auto head = split(pieces[0], ":");
  // 256,256 may be two lengths, but 65,536 is one.
  if (std::any_of(pieces.begin() + 1, pieces.end(), leading_number)) {
    throw BadInput(
        "a comma cannot stand between numbers: join lengths with x, as in c2c:256x256x256, and "
        "write thousands without one");
  }
  if (head.size() == 1 && leading_number(head[0]))
    throw BadInput(fmt::format("it needs a kind first, such as c2c:{0} or r2c:{0}", head[0]));
  if (head.size() != 2) throw BadInput("expected KIND:LENGTHS, such as c2c:256x256x256");
  Words words;
  for (std::size_t i = 1; i < pieces.size(); ++i) words.add(pieces[i]);

  Problem problem{.axes = parse_lengths(head[1]), .distribution = parse_distribution(words, ranks)};
  parse_kind(head[0], problem);
  if (const auto batch = words.value("batch")) problem.batch = parse_lengths(*batch, true);
  if (words.flag("float")) {
    problem.precision = Precision::f32;
  } else {
    words.flag("double");
  }
  if (words.flag("backward")) {
    if (problem.kind != Kind::c2c) throw BadInput("only c2c can be backward");
    problem.direction = Direction::backward;
  } else {
    words.flag("forward");
  }
  if (words.flag("inplace")) problem.placement = Placement::in_place;
  problem.keeps_input = words.flag("preserve");
  if (words.flag("split")) {
    if (problem.kind == Kind::r2r) throw BadInput("real arrays cannot be split");
    problem.split_in = problem.kind != Kind::r2c;
    problem.split_out = problem.kind != Kind::c2r;
  }

  const Index spacing = parse_number(words.value("stride").value_or("1"), 1);
  const auto expect_sane = [](const Problem& sized) {
    if (!has_sane_sizes(sized)) throw BadInput("it spans more than 2^50 elements");
  };
  Problem spread = problem;
  spread.batch.push_back({spacing});
  expect_sane(spread);
  parse_extras(words, problem);
  if (problem.is_beyond_fftw() && (problem.distribution || problem.split_in || problem.split_out))
    throw BadInput("Python's transforms are neither split nor fftw_mpi's");
  lay_out(problem, spacing, words.flag("columns"));
  for (const Side side : both_sides) parse_strides(words, side, problem);
  words.expect_no_more();
  expect_sane(problem);
  if (problem.distribution && (problem != with_dense_strides(problem) || problem.split_in ||
                               problem.split_out || problem.batch.size() > 1))
    throw BadInput(
        "fftw_mpi has its own layout, with no strides, columns or split arrays, and one batch "
        "length");
  return canonical(std::move(problem));
}

}  // namespace

std::string to_text(const Problem& problem) {
  std::string text = fmt::format("{}:{}", kind_text(problem), lengths_text(problem.axes));
  if (!problem.batch.empty()) text += ",batch=" + lengths_text(problem.batch);
  if (problem.precision == Precision::f32) text += ",float";
  if (problem.kind == Kind::c2c && problem.direction == Direction::backward) text += ",backward";
  if (problem.placement == Placement::in_place) text += ",inplace";
  if (problem.split_in || problem.split_out) text += ",split";
  if (problem.keeps_input) text += ",preserve";
  text += extras_text(problem);
  if (problem.distribution) return text + distribution_text(*problem.distribution);
  const Problem dense = with_dense_strides(problem);
  for (const Side side : both_sides) {
    const Layout layout = layout_of(problem, side);
    if (layout.extents != layout_of(dense, side).extents) {
      text += (side == Side::in ? ",is=" : ",os=") + strides_text(layout);
    }
  }
  return text;
}

Problem parse_problem(std::string_view text, std::optional<Index> ranks) {
  try {
    return parse_lower_case(replaced(replaced(lowered(text), "**", "^"), "×", "x"), ranks);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("problem '{}': {}", text, error.what()));
  }
}

}  // namespace fftlift
