// A problem on random data, and what long double FFTW makes of it.
#pragma once

#include <random>
#include <string>

#include "core/problem.h"

namespace fftlift::test {

class Trial {
 public:
  // Gaps around and between the elements hold random numbers too.
  Trial(const Problem& problem, unsigned seed);

  [[nodiscard]] const Call& call() const { return call_; }
  void refill();
  [[nodiscard]] double get(Side side, Index real) const;
  // `real` counts real numbers from the first element.
  void set_input(Index real, double value);

  // Computes the reference from the arrays as they are now.
  void expect();
  // The largest relative L2 error of any member of the batch, in units of the precision's epsilon.
  // Infinite if a member is finite on one side only.
  [[nodiscard]] double error() const;
  // Empty if the error is rounding, and all that is not the transform's to write is unchanged.
  [[nodiscard]] std::string complaint() const;

 private:
  [[nodiscard]] long double number(Index index) const;
  void set_number(Index index, double value);
  // The index of each real number of one side, member by member.
  [[nodiscard]] std::vector<Index> indices(Side side) const;
  [[nodiscard]] Index index_of(const std::byte* address) const;

  std::vector<std::byte> memory_;
  Call call_;
  std::mt19937 random_;
  std::vector<long double> before_;
  std::vector<long double> expected_;
};

struct Draw {
  std::vector<Kind> kinds{Kind::c2c, Kind::r2c, Kind::c2r, Kind::r2r};
  int least_rank = 1;
  int most_rank = 5;
  int most_batch_rank = 3;
  Index shortest = 1;
  Index elements = 6000;   // about
  bool wild_input = true;  // zero and overlapping strides
};

// Any layout: permuted, spread, reversed, split, in place or not.
Problem random_problem(std::mt19937& random, const Draw& draw);
// FFTW's own planner recurses without end on some layouts with negative strides.
Problem with_positive_strides(Problem problem);

}  // namespace fftlift::test
