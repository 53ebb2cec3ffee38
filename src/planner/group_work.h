// What a rank and its group do in one pass of a DistributedSchedule, and in the exchange before it.
#pragma once

#include "planner/distributed_schedule.h"
#include "planner/kernel_list.h"

namespace fftlift {

// The data starts in Buffer::first.
struct GroupPass {
  KernelList kernels{};
  Buffer result = Buffer::first;
  Bytes buffer_size{};  // that either must have
};

GroupPass make_group_pass(const DistributedSchedule& schedule, std::size_t pass, Index group);

// Rows of equal width in a group's memory.
struct Rows {
  Bytes offset;
  Bytes pitch;
};

struct Piece {
  Index peer = 0;  // a group for a copy, and a rank for a message
  Bytes width;
  Index rows = 1;
  Rows from;
  Rows to;
};

inline constexpr Bytes largest_message = 1_MiB;

// Messages between two ranks are in the same order on both. If each rank keeps to its order, none
// waits in a circle, however few it has in flight.
struct Exchange {
  std::vector<Piece> copies{};  // from the groups of its node, if this rank is a leader
  std::vector<Piece> sends{};
  std::vector<Piece> receives{};
};

// Of the data from the pass before `pass`.
Exchange make_exchange(const DistributedSchedule& schedule, std::size_t pass, Index rank);

}  // namespace fftlift
