// How an fftw_mpi problem runs: passes on slabs, with an exchange between each two.
#pragma once

#include "core/box.h"
#include "core/fft_shape.h"

namespace fftlift {

// As FFTW deals an array over the ranks: in blocks along its first or its second axis.
struct Cut {
  std::size_t axis = 0;
  Index length = 1;
  Index block = 1;

  [[nodiscard]] Slice of(Index rank) const {
    const Index first = std::min(length, block * rank);
    return {first, std::min(block, length - first)};
  }
};

// The ranks of a group put their slabs side by side in one GPU's memory, where the lowest of them,
// its leader, transforms all. The groups of a node can read each other's. Each goes by its lowest
// rank.
struct Place {
  Index group = 0;
  Index node = 0;

  bool operator==(const Place&) const = default;
};
using Places = std::vector<Place>;  // of each rank

Places each_rank_alone(Index ranks);

struct SlabPass {
  enum class Axes : std::uint8_t { none, first, others, all };

  Axes axes = Axes::none;  // that it transforms
  Cut cut{};
};

// Why no GPU can run this distributed problem, or null.
const char* why_not_distributed(const Problem& problem);

// The same on every rank. The problem must have no `why_not_distributed`.
class DistributedSchedule {
 public:
  DistributedSchedule(const Problem& problem, Places places, bool is_out_of_core = false);

  [[nodiscard]] const Problem& problem() const { return whole_; }
  [[nodiscard]] const Places& places() const { return places_; }
  [[nodiscard]] const Place& place_of(Index rank) const {
    return places_[static_cast<std::size_t>(rank)];
  }
  [[nodiscard]] Index ranks() const { return std::ssize(places_); }
  // If so, each rank is alone, and each pass is an ordinary execute on its slab in host memory.
  [[nodiscard]] bool is_out_of_core() const { return is_out_of_core_; }
  [[nodiscard]] Index groups() const;
  [[nodiscard]] const std::vector<SlabPass>& passes() const { return passes_; }
  [[nodiscard]] const Cut& cut(Side side) const { return cuts_[std::to_underlying(side)]; }

  // The elements that a rank holds in the program's array: `howmany`, then rows, then one row.
  [[nodiscard]] Layout slab(Side side, Index rank) const;
  // Of a slab that is `count` long, with the padding of real rows.
  [[nodiscard]] Bytes slab_bytes(const Cut& cut, Index count) const;
  // Of one position on each of the first two axes.
  [[nodiscard]] Bytes cell() const;
  // Where a rank's slab starts along the cut in its group's memory, and how long all of them are.
  [[nodiscard]] Index start_in_group(const Cut& cut, Index rank) const;
  [[nodiscard]] Index group_length(const Cut& cut, Index group) const;

  // What a pass computes on a slab of this length. Real output rows are padded only if asked.
  [[nodiscard]] Problem local_problem(std::size_t pass, Index length, bool pads_output) const;

 private:
  Problem whole_;
  Places places_;
  bool is_out_of_core_;
  std::vector<Index> stored_;  // the lengths of the complex side, if there is one
  std::array<Cut, 2> cuts_;
  std::vector<SlabPass> passes_;
};

}  // namespace fftlift
