// Arrays of random numbers for a problem, allocated as a program would.
#pragma once

#include <memory>

#include "core/problem.h"

namespace fftlift::cli {

class TestArrays {
 public:
  explicit TestArrays(const Problem& problem, bool aligned = false);

  [[nodiscard]] const Arrays& arrays() const { return arrays_; }
  // The same numbers each time, in input and output alike.
  void fill();
  // The L2 norm of the difference between the outputs, over that of the reference's.
  [[nodiscard]] double error_against(const TestArrays& reference) const;

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  struct Block {
    std::unique_ptr<std::byte, Free> memory;
    Bytes bytes;
  };

  Problem problem_;
  std::vector<Block> blocks_;
  Arrays arrays_;
};

}  // namespace fftlift::cli
