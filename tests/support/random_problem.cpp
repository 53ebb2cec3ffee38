#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "support/trial.h"

namespace fftlift::test {
namespace {

class Dice {
 public:
  explicit Dice(std::mt19937& random) : random_(random) {}

  Index between(Index low, Index high) {
    return low + static_cast<Index>(random_() % static_cast<std::size_t>(high - low + 1));
  }
  bool one_in(Index n) { return between(1, n) == 1; }
  template <class Value>
  void shuffle(std::vector<Value>& values) {
    std::ranges::shuffle(values, random_);
  }

 private:
  std::mt19937& random_;
};

Index random_length(Dice& dice, Index shortest, double typical) {
  const Index length =
      dice.between(shortest, std::max(shortest + 3, static_cast<Index>(2 * typical)));
  if (dice.one_in(2) && length <= 300) return length;
  Index smooth = dice.one_in(2) ? 1
                                : std::array<Index, 4>{
                                      3, 5, 9, 21}[static_cast<std::size_t>(dice.between(0, 3))];
  while (smooth < shortest || 2 * smooth <= length) smooth *= 2;
  return smooth;
}

Axis& axis_at(Problem& problem, std::size_t i) {
  return i < problem.batch.size() ? problem.batch[i] : problem.axes[i - problem.batch.size()];
}

void lay_out(Dice& dice, Problem& problem, Side side, bool wild) {
  const Layout layout = layout_of(problem, side);
  std::vector<std::size_t> order(layout.extents.size());
  std::ranges::iota(std::views::reverse(order), 0);
  if (dice.one_in(2)) dice.shuffle(order);
  Index stride = layout.width() * (dice.one_in(5) ? dice.between(2, 3) : 1);
  for (const std::size_t i : order) {
    Index used = dice.one_in(6) ? -stride : stride;
    if (wild && dice.one_in(8)) used = layout.width() * dice.between(0, stride / layout.width());
    axis_at(problem, i).stride(side) = used;
    stride *= layout.extents[i].length + (dice.one_in(5) ? dice.between(1, 2) : 0);
  }
}

}  // namespace

Problem random_problem(std::mt19937& random, const Draw& draw) {
  Dice dice(random);
  Problem problem{
      .kind = draw.kinds[static_cast<std::size_t>(dice.between(0, std::ssize(draw.kinds) - 1))],
      .precision = dice.one_in(2) ? Precision::f32 : Precision::f64,
      .direction = dice.one_in(2) ? Direction::forward : Direction::backward};
  problem.axes.resize(static_cast<std::size_t>(dice.between(draw.least_rank, draw.most_rank)));
  problem.batch.resize(
      static_cast<std::size_t>(dice.one_in(3) ? 0 : dice.between(0, draw.most_batch_rank)));
  for (Axis& axis : problem.batch) axis.length = dice.between(1, 7);
  const double typical = std::pow(
      static_cast<double>(draw.elements) / static_cast<double>(product_of_lengths(problem.batch)),
      1 / static_cast<double>(problem.axes.size()));
  for (Axis& axis : problem.axes) {
    if (problem.kind == Kind::r2r) axis.kind = static_cast<RealKind>(dice.between(0, 10));
    axis.length = random_length(
        dice, std::max<Index>(draw.shortest, axis.kind == RealKind::dct1 ? 2 : 1), typical);
  }
  if (dice.one_in(3)) problem.placement = Placement::in_place;
  const bool is_padded = problem.placement == Placement::in_place && halves_last_axis(problem.kind);
  if (problem.kind != Kind::r2r && !is_padded && dice.one_in(4)) {
    problem.split_in = problem.kind != Kind::r2c;
    problem.split_out = problem.kind != Kind::c2r;
  }
  problem.keeps_input =
      problem.placement == Placement::separate && problem.axes.size() == 1 && dice.one_in(2);
  problem = with_dense_strides(problem);
  if (is_padded || dice.one_in(4)) return canonical(problem);

  // FFTW's own c2r would trample a repeated input.
  lay_out(dice, problem, Side::in,
          draw.wild_input && problem.kind != Kind::c2r && problem.placement == Placement::separate);
  lay_out(dice, problem, Side::out, false);
  if (problem.placement == Placement::in_place && !(draw.wild_input && dice.one_in(4))) {
    for (auto* axes : {&problem.batch, &problem.axes}) {
      for (Axis& axis : *axes) axis.out = axis.in;
    }
  }
  return canonical(problem);
}

Problem with_positive_strides(Problem problem) {
  for (auto* axes : {&problem.batch, &problem.axes}) {
    for (Axis& axis : *axes) {
      for (const Side side : both_sides) axis.stride(side) = std::abs(axis.stride(side));
    }
  }
  return problem;
}

}  // namespace fftlift::test
