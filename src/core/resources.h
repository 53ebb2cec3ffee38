#pragma once

namespace fftlift {

// One process's part of a node.
struct Resources {
  int cores = 1;
  int ranks = 1;    // on the node, which compete for its memory
  int gpus = 1;     // as listed, where a card may be named more than once
  int cards = 1;    // distinct ones
  int sharers = 1;  // ranks on each card

  // The links that this process has to itself.
  [[nodiscard]] double links() const { return static_cast<double>(cards) / sharers; }
};

}  // namespace fftlift
