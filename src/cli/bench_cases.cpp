#include "cli/bench_cases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <random>

#include "core/notation.h"
#include "core/text.h"
#include "planner/kernel_list.h"

namespace fftlift::cli {
namespace {

constexpr std::array standard_problems{
    "c2c:2^16",       "c2c:2^20",           "c2c:1000003",     "c2c:2^24",
    "c2c:4096x4096",  "c2c:256x256x256",    "r2c:512x256x256", "c2r:512x512x256,float",
    "dct2:4096x4096", "c2c:4096,batch=4096"};

// Only the generator's own output is used, which is the same with every C++ library.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  double fraction() { return static_cast<double>(random_()) * 0x1p-32; }
  bool one_in(unsigned n) { return random_() % n == 0; }
  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[random_() % values.size()];
  }

 private:
  std::mt19937 random_;
};

enum class Lengths : std::uint8_t { power_of_two, smooth, prime };

Index length_near(double wanted, Lengths kind) {
  auto length = std::max<Index>(static_cast<Index>(wanted), 2);
  if (kind == Lengths::power_of_two) return Index{1} << std::lround(std::log2(length));
  while (kind == Lengths::smooth ? largest_prime_factor(length) > 7
                                 : largest_prime_factor(length) != length)
    --length;
  return length;
}

Case draw_case(Dice& dice, double bytes) {
  std::string kind = dice.pick({"c2c", "c2c", "c2c", "r2c", "r2c", "c2r", "r2r"});
  const bool real_to_real = kind == "r2r";
  if (real_to_real)
    kind = dice.pick(
        {"r2hc", "hc2r", "dht", "dct1", "dct2", "dct3", "dct4", "dst1", "dst2", "dst3", "dst4"});
  const bool single = dice.one_in(2);
  double elements = bytes / (single ? 4 : 8) / (kind == "c2c" ? 2 : 1);
  const double members =
      dice.one_in(3) ? std::round(std::pow(elements, 0.15 + 0.45 * dice.fraction())) : 1;
  elements /= members;

  // FFTW needs many seconds to plan or run a huge prime or a huge single row.
  const int rank = std::max(dice.pick({1, 1, 2, 2, 3, 3, 4}), elements > 0x1p26 ? 2 : 1);
  std::vector<Index> lengths;
  const Lengths usual = dice.one_in(2) ? Lengths::power_of_two : Lengths::smooth;
  const bool has_prime = dice.one_in(5) && bytes < 0x1p28;
  for (int left = rank; left > 0; --left) {
    const double wanted = std::pow(elements, 1.0 / left);
    Index length = length_near(wanted, has_prime && left == 1 ? Lengths::prime : usual);
    elements /= static_cast<double>(length);
    // These two are fast at one more and one less than a good length.
    length += kind == "dct1" ? 1 : kind == "dst1" && length > 2 ? -1 : 0;
    lengths.push_back(length);
  }
  std::string text = fmt::format("{}:{},batch={:.0f}{}", kind, fmt::join(lengths, "x"), members,
                                 single ? ",float" : "");
  const std::string layout =
      dice.pick({"", "", "", "inplace", "inplace", "columns", "stride=2", "split"});
  if (layout != "split" || !real_to_real) text += "," + layout;
  if (kind == "c2c" && dice.one_in(2)) text += ",backward";
  return {parse_problem(text),
          {dice.one_in(2), dice.one_in(4), dice.one_in(6), dice.one_in(2), dice.one_in(4)}};
}

double size_in(const std::string& text, const char* flag) {
  const auto bytes = parse_bytes(text);
  if (!bytes || *bytes < 1_KiB || *bytes > 1024_GiB) {
    throw BadInput(fmt::format("{} accepts a size from 1K to 1T, not '{}'", flag, text));
  }
  return static_cast<double>(bytes->count);
}

}  // namespace

std::vector<std::string> Habits::words() const {
  std::vector<std::string> words;
  for (const auto& [holds, word] : {std::pair{estimate, "estimate"},
                                    {fresh, "fresh"},
                                    {replan, "replan"},
                                    {fftw_malloc, "fftw-malloc"},
                                    {fortran, "fortran"}}) {
    if (holds) words.emplace_back(word);
  }
  return words;
}

std::vector<Case> cases_for(const BenchSettings& settings, Index ranks) {
  std::vector<std::string> texts = settings.problems;
  if (texts.empty() && settings.random == 0)
    texts.assign(standard_problems.begin(), standard_problems.end());
  std::vector<Case> cases;
  cases.reserve(texts.size());
  for (const std::string& text : texts) {
    cases.push_back({parse_problem(text, ranks), {}});
    if (cases.back().problem.is_beyond_fftw())
      throw BadInput(fmt::format("'{}' is a transform of Python's, which FFTW lacks", text));
  }

  const double smallest = size_in(settings.min_size, "--min-size");
  const double largest = size_in(settings.max_size, "--max-size");
  if (smallest > largest) throw BadInput("--min-size is larger than --max-size");
  Dice dice(settings.seed);
  for (int i = 0; i < settings.random; ++i) {
    const double place = settings.random == 1 ? 1 : i / (settings.random - 1.0);
    cases.push_back(draw_case(dice, smallest * std::pow(largest / smallest, place)));
  }
  for (auto& [problem, habits] : cases) {
    habits.replan |= settings.replan;
    habits.estimate |= settings.estimate || habits.replan;
    habits.fresh |= settings.fresh;
    habits.fftw_malloc |= settings.fftw_malloc;
    habits.fortran |= settings.fortran;
  }
  return cases;
}

}  // namespace fftlift::cli
