#include "planner/group_work.h"

#include <map>

#include "planner/kernel_list_builder.h"
#include "planner/tile_kernels.h"

namespace fftlift {
namespace {

View view_of(const Layout& layout) {
  View view{.imaginary = layout.width() - 1};
  for (const Extent& extent : layout.extents) view.strides.push_back(extent.stride);
  return view;
}

// Consecutive ranks of one group, whose slabs so adjoin both in the array and in its memory.
struct Run {
  struct Part {
    Slice slice;
    Index start = 0;  // in the group's memory
  };

  Slice ranks;
  Place place;
  std::array<Part, 2> parts{};  // along each axis
};

class ExchangeBuilder {
 public:
  ExchangeBuilder(const DistributedSchedule& schedule, std::size_t pass)
      : cell_(schedule.cell()), from_axis_(schedule.passes()[pass - 1].cut.axis) {
    std::array<Cut, 2> cuts;
    for (const std::size_t each : {pass - 1, pass})
      cuts[schedule.passes()[each].cut.axis] = schedule.passes()[each].cut;
    columns_ = cuts[1].length;
    for (Index rank = 0; const Place& place : schedule.places()) {
      const bool is_new = runs_.empty() || runs_.back().place != place;
      Run& run = is_new ? runs_.emplace_back(Slice{rank}, place) : runs_.back();
      for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
        const Slice slice = cuts[axis].of(rank);
        Index& length = lengths_[place.group][axis];
        if (is_new) run.parts[axis] = {{slice.first}, length};
        run.parts[axis].slice.count += slice.count;
        length += slice.count;
      }
      ++run.ranks.count;
      ++rank;
    }
  }

  [[nodiscard]] Exchange of(Index rank) const {
    const Index count = std::ssize(runs_);
    const auto run = [&](Index index) -> const Run& {
      return runs_[static_cast<std::size_t>(index % count)];
    };
    Index own = 0;
    while (run(own).ranks.end() <= rank) ++own;
    const Place place = run(own).place;
    const Index member = rank - run(own).ranks.first;
    Exchange exchange;
    for (Index step = 1; step < count; ++step) {
      const Run& earlier = run(own + count - step);
      const Run& later = run(own + step);
      add_messages(exchange.sends, run(own), later, member, later.ranks.first + member);
      add_messages(exchange.receives, earlier, run(own), member, earlier.ranks.first + member);
    }
    // Each leader starts with its own group, so that they do not all read one GPU at once.
    for (const Run& to : runs_) {
      for (Index step = 0; to.place.group == rank && step < count; ++step) {
        const Run& from = run(own + step);
        const Piece piece = between(from, to, from.place.group);
        if (from.place.node == place.node && piece.width * piece.rows > Bytes{})
          exchange.copies.push_back(piece);
      }
    }
    return exchange;
  }

 private:
  [[nodiscard]] Piece between(const Run& from, const Run& to, Index peer) const {
    const Run::Part& rows = (from_axis_ == 0 ? from : to).parts[0];
    const Run& cut_in_columns = from_axis_ == 0 ? to : from;
    const Run::Part& columns = cut_in_columns.parts[1];
    const Index width = lengths_.at(cut_in_columns.place.group)[1];
    const std::array sides{
        Rows{cell_ * (rows.start * columns_ + columns.slice.first), cell_ * columns_},
        Rows{cell_ * (rows.slice.first * width + columns.start), cell_ * width}};
    return {peer, cell_ * columns.slice.count, rows.slice.count, sides[from_axis_],
            sides[1 - from_axis_]};
  }

  // The ranks of two runs pair off and share the rows, so that all cores and links are used.
  void add_messages(std::vector<Piece>& messages, const Run& from, const Run& to, Index member,
                    Index peer) const {
    const Index pairs = std::min(from.ranks.count, to.ranks.count);
    const Piece all = between(from, to, peer);
    if (from.place.node == to.place.node || member >= pairs || all.width == Bytes{}) return;
    const Slice share = slice_of(all.rows, pairs, member);
    const Index most_rows = std::max<Index>(largest_message / all.width, 1);
    for (Index row = share.first; row < share.end(); row += most_rows) {
      for (Bytes first; first < all.width; first += largest_message) {
        Piece& piece = messages.emplace_back(all);
        piece.width = std::min(largest_message, all.width - first);
        piece.rows = std::min(most_rows, share.end() - row);
        for (Rows* rows : {&piece.from, &piece.to}) rows->offset += rows->pitch * row + first;
      }
    }
  }

  Bytes cell_;
  std::size_t from_axis_;
  Index columns_ = 0;
  std::vector<Run> runs_;
  std::map<Index, std::array<Index, 2>> lengths_;  // of each group, along each axis
};

}  // namespace

GroupPass make_group_pass(const DistributedSchedule& schedule, std::size_t pass, Index group) {
  const auto& [axes, cut] = schedule.passes()[pass];
  const Index length = schedule.group_length(cut, group);
  GroupPass work{.buffer_size = schedule.slab_bytes(cut, length)};
  if (axes != SlabPass::Axes::none && length > 0) {
    const Problem problem = schedule.local_problem(pass, length, false);
    const Layout in = layout_of(problem, Side::in);
    const View target = view_of(layout_of(problem, Side::out));
    KernelListBuilder builder({problem.precision, in.shape(), Buffer::first, view_of(in)});
    builder.transform(problem, target);
    work.result = builder.finish_in_scratch(target, 0);
    work.kernels = builder.take();
    work.buffer_size = std::max(work.buffer_size, std::ranges::max(work.kernels.scratch));
  }
  work.buffer_size = round_up(std::max(work.buffer_size, Bytes{1}), device_alignment);
  return work;
}

Exchange make_exchange(const DistributedSchedule& schedule, std::size_t pass, Index rank) {
  return ExchangeBuilder(schedule, pass).of(rank);
}

}  // namespace fftlift
