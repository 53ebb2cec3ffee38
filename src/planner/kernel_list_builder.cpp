#include "planner/kernel_list_builder.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <ranges>

#include "planner/real_kinds.h"

namespace fftlift {
namespace {

using Axes = KernelListBuilder::Axes;

constexpr std::size_t most_fft_axes = 3;

void sort_outermost_first(Axes& axes, const View& view) {
  std::ranges::stable_sort(axes, std::greater{},
                           [&](std::size_t axis) { return std::abs(view.strides[axis]); });
}

// Moves the last `count` of `axes`, or all if there are fewer, to the result.
Axes take_last(Axes& axes, std::size_t count) {
  const auto first = axes.end() - static_cast<Index>(std::min(count, axes.size()));
  Axes last(first, axes.end());
  axes.erase(first, axes.end());
  return last;
}

// cuFFT computes some odd real transforms two rows at a time, so a NaN or a huge value in one
// member of a batch would reach its neighbour. Those take a complex FFT.
bool needs_complex_fft(const FftShape& shape) {
  const Index length = shape.lengths.back();
  return length == 1 || (length % 2 != 0 && shape.batch > 1);
}

}  // namespace

KernelListBuilder::KernelListBuilder(Start start)
    : start_(std::move(start)), shape_(start_.shape), buffer_(start_.buffer), view_(start_.view) {
  reserve(buffer_, start_.reals);
}

void KernelListBuilder::transform(const Problem& problem, const View& target) {
  Axes axes(problem.axes.size());
  std::ranges::iota(axes, problem.batch.size());
  if (problem.extras.conjugated && problem.kind == Kind::c2r) conjugate();
  if (problem.pads_input()) pad_input(problem);
  if (problem.filtered) return filter_rows(axes.back(), problem.kind == Kind::r2r);
  if (problem.kind == Kind::c2c) return complex_fft(axes, problem.direction);
  if (problem.kind == Kind::r2r) {
    sort_outermost_first(axes, target);
    for (const std::size_t axis : axes) {
      real_to_real(axis, problem.axes[axis - problem.batch.size()].kind, problem.extras.orthogonal);
    }
    return;
  }

  const Index length = problem.axes.back().length;
  const std::size_t halved = take_last(axes, 1).front();
  sort_outermost_first(axes, view_);
  Axes group = take_last(axes, most_fft_axes - 1);
  group.push_back(halved);
  if (problem.kind == Kind::r2c) {
    real_to_complex(group);
    complex_fft(axes, Direction::forward);
    if (problem.extras.conjugated) conjugate();
  } else {
    complex_fft(axes, Direction::backward);
    const bool padded =
        start_.has_padding && std::ranges::contains(target.strides, 2 * half_length(length));
    complex_to_real(group, length, padded);
  }
}

void KernelListBuilder::pad_input(const Problem& problem) {
  Problem whole = problem;
  for (Axis& axis : whole.axes) axis.given = 0;
  const std::vector<Index> lengths = layout_of(whole, Side::in).shape();
  const Axes order = order_ending_with({});
  for (const std::size_t axis : order | std::views::reverse) {
    if (shape_[axis] == lengths[axis]) continue;
    add_step({.operation = Operation::pad, .length = shape_[axis]}, axis, lengths[axis], order,
             view_.imaginary != 0);
  }
}

void KernelListBuilder::conjugate() {
  const Axes order = order_ending_with({});
  add_step({.operation = Operation::conjugate}, order.back(), shape_[order.back()], order, true);
}

void KernelListBuilder::complex_fft(Axes axes, Direction direction) {
  std::erase_if(axes, [&](std::size_t axis) { return shape_[axis] == 1; });
  sort_outermost_first(axes, view_);
  while (!axes.empty()) {
    const Axes group = take_last(axes, most_fft_axes);
    const Axes order = order_ending_with(group);
    arrange(order, true);
    run_fft(shape_of(Kind::c2c, group), order, direction, in_scratch() ? buffer_ : spare());
  }
}

void KernelListBuilder::real_to_complex(const Axes& axes) {
  const std::size_t last = axes.back();
  const Axes order = order_ending_with(axes);
  FftShape shape = shape_of(Kind::r2c, axes);
  if (needs_complex_fft(shape)) {
    arrange(order, true);
    complex_fft(axes, Direction::forward);
    shape_[last] = shape.complex_columns();
    seal();
    return;
  }
  shape.padded = (start_.has_padding || in_scratch()) && !is_dense(order, false) &&
                 is_dense(order, false, true);
  if (!shape.padded) arrange(order, false);
  shape_[last] = shape.complex_columns();
  run_fft(shape, order, Direction::forward, spare());
}

void KernelListBuilder::complex_to_real(const Axes& axes, Index length, bool padded) {
  const std::size_t last = axes.back();
  FftShape shape = shape_of(Kind::c2r, axes);
  shape.lengths.back() = length;
  shape.padded = padded;
  if (needs_complex_fft(shape)) {
    complex_fft({axes.begin(), axes.end() - 1}, Direction::backward);
    add_step({.operation = Operation::mirror, .length = length}, last, length,
             order_ending_with({last}), true);
    complex_fft({last}, Direction::backward);
    view_.imaginary = 0;
    seal();
    return;
  }
  const Axes order = order_ending_with(axes);
  arrange(order, true);
  if (!in_scratch() && !start_.may_overwrite_source) copy_to(spare(), dense(order, true));
  if (const auto repair = plane_repair(shape)) {
    const Location planes{spare()};
    const Location data{buffer_, view_.offset};
    reserve(buffer_, shape.reals(Side::in));
    reserve(planes.buffer, repair->reals);
    list_.kernels.push_back({repair->extract, data, planes});
    list_.kernels.push_back({repair->symmetrize, planes, data});
  }
  shape_[last] = length;
  run_fft(shape, order, Direction::backward, spare());
}

void KernelListBuilder::real_to_real(std::size_t axis, RealKind kind, bool orthogonal) {
  const Index length = shape_[axis];
  const CoreFft core = core_fft(kind, length);
  const Axes order = order_ending_with({axis});
  add_step({.operation = Operation::before_real,
            .kind = kind,
            .orthogonal = orthogonal,
            .length = length},
           axis, core.kind == Kind::c2r ? half_length(core.length) : core.length, order,
           core.kind != Kind::r2c);
  if (core.kind == Kind::c2c) complex_fft({axis}, Direction::forward);
  if (core.kind == Kind::r2c) real_to_complex({axis});
  if (core.kind == Kind::c2r) complex_to_real({axis}, core.length, false);
  add_step({.operation = Operation::after_real,
            .kind = kind,
            .orthogonal = orthogonal,
            .length = length},
           axis, length, order, false);
}

void KernelListBuilder::filter_rows(std::size_t axis, bool real) {
  const Index length = shape_[axis];
  if (real) {
    real_to_complex({axis});
  } else {
    complex_fft({axis}, Direction::forward);
  }
  arrange(order_ending_with({axis}), true);
  const Location data{buffer_, view_.offset};
  list_.kernels.push_back({Filter{start_.members, shape_[axis]}, data, data});
  seal();
  if (real) {
    complex_to_real({axis}, length, false);
  } else {
    complex_fft({axis}, Direction::backward);
  }
}

void KernelListBuilder::twiddle(std::size_t axis, std::size_t phase_axis, Index period,
                                Direction direction) {
  add_step({.operation = Operation::twiddle, .direction = direction, .period = period}, axis,
           shape_[axis], order_ending_with({axis}), true, phase_axis);
}

Buffer KernelListBuilder::finish_in_scratch(const View& target, Index reals) {
  if (remake_last_step_) {
    list_.kernels.back().work = remake_last_step_(target);
    list_.kernels.back().to.offset = target.offset;
  } else if (!lies_as(target) || view_.offset != target.offset) {
    copy_to(spare(), target);
  }
  reserve(buffer_, reals);
  return buffer_;
}

void KernelListBuilder::scale(Index reals, double factor) {
  if (factor != 1) list_.kernels.push_back({Scaling{reals, factor}, {buffer_}, {buffer_}});
}

void KernelListBuilder::finish_in_target(const View& target, bool is_source) {
  const Location end{Buffer::target, target.offset};
  if (remake_last_step_ || (ends_with_fft_ && lies_as(target) && target.offset % 2 == 0)) {
    Kernel& last = list_.kernels.back();
    const auto* fft = std::get_if<FftCall>(&last.work);
    const bool runs_in_place = fft != nullptr && last.from.offset == end.offset &&
                               (fft->shape.kind == Kind::c2c || fft->shape.padded);
    if (!is_source || last.from.buffer != Buffer::source || runs_in_place) {
      if (remake_last_step_) last.work = remake_last_step_(target);
      last.to = end;
      list_.scratch = scratch_without_last_result_;
      return;
    }
  }
  if (!in_scratch()) copy_to(spare(), dense(order_ending_with({}), view_.imaginary != 0));
  copy_to(Buffer::target, target);
}

void KernelListBuilder::run_fft(FftShape shape, const Axes& order, Direction direction, Buffer to) {
  reserve(buffer_, shape.reals(Side::in));
  scratch_without_last_result_ = list_.scratch;
  reserve(to, shape.reals(Side::out));
  const Location from{buffer_, view_.offset};
  view_ = dense(order, shape.kind != Kind::c2r, shape.kind == Kind::c2r && shape.padded);
  view_.offset = to == buffer_ ? from.offset : 0;
  buffer_ = to;
  list_.kernels.push_back({FftCall{std::move(shape), direction}, from, {to, view_.offset}});
  remake_last_step_ = nullptr;
  ends_with_fft_ = true;
}

void KernelListBuilder::add_step(const Step& step, std::size_t axis, Index length,
                                 const Axes& order, bool complex,
                                 std::optional<std::size_t> phase_axis) {
  shape_[axis] = length;
  Step typed = step;
  typed.precision = start_.precision;
  remake_last_step_ = [typed, axis, shape = shape_, from = view_, phase_axis](const View& to) {
    return make_step(typed, axis, shape, from, to, phase_axis);
  };
  ends_with_fft_ = false;
  const Location from{buffer_, view_.offset};
  buffer_ = spare();
  view_ = dense(order, complex);
  scratch_without_last_result_ = list_.scratch;
  reserve(buffer_, view_.strides[order.front()] * shape_[order.front()]);
  list_.kernels.push_back({remake_last_step_(view_), from, {buffer_}});
}

void KernelListBuilder::arrange(const Axes& order, bool complex) {
  if (!is_dense(order, complex)) copy_to(spare(), dense(order, complex));
}

void KernelListBuilder::copy_to(Buffer buffer, const View& view) {
  Index reals = view.offset + view.imaginary + 1;
  std::size_t innermost = 0;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    reals += (shape_[axis] - 1) * std::max<Index>(view.strides[axis], 0);
    if (shape_[axis] > 1 && (shape_[innermost] == 1 ||
                             std::abs(view.strides[axis]) < std::abs(view.strides[innermost]))) {
      innermost = axis;
    }
  }
  reserve(buffer, reals);
  list_.kernels.push_back(
      {make_step({.precision = start_.precision}, innermost, shape_, view_, view),
       {buffer_, view_.offset},
       {buffer, view.offset}});
  buffer_ = buffer;
  view_ = view;
  seal();
}

void KernelListBuilder::seal() {
  remake_last_step_ = nullptr;
  ends_with_fft_ = false;
}

Axes KernelListBuilder::order_ending_with(const Axes& inner) const {
  Axes order;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (!std::ranges::contains(inner, axis)) order.push_back(axis);
  }
  sort_outermost_first(order, view_);
  order.append_range(inner);
  return order;
}

View KernelListBuilder::dense(const Axes& order, bool complex, bool padded) const {
  View view{0, std::vector<Index>(shape_.size()), complex ? 1 : 0};
  Index stride = complex ? 2 : 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    const std::size_t axis = order[i];
    view.strides[axis] = stride;
    stride *= padded && axis == order.back() ? 2 * half_length(shape_[axis]) : shape_[axis];
  }
  return view;
}

bool KernelListBuilder::lies_as(const View& view) const {
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] > 1 && view.strides[axis] != view_.strides[axis]) return false;
  }
  return view.imaginary == view_.imaginary;
}

bool KernelListBuilder::is_dense(const Axes& order, bool complex, bool padded) const {
  // cuFFT wants even real data aligned as complex numbers are.
  return view_.offset % 2 == 0 && lies_as(dense(order, complex, padded));
}

FftShape KernelListBuilder::shape_of(Kind kind, const Axes& axes) const {
  FftShape shape{kind, start_.precision};
  for (const Index length : shape_) shape.batch *= length;
  for (const std::size_t axis : axes) {
    shape.lengths.push_back(shape_[axis]);
    shape.batch /= shape_[axis];
  }
  shape.batch = shape.batch / start_.members * start_.whole_members;
  return shape;
}

Buffer KernelListBuilder::spare() const {
  return buffer_ == Buffer::first ? Buffer::second : Buffer::first;
}

void KernelListBuilder::reserve(Buffer buffer, Index reals) {
  if (buffer > Buffer::second) return;
  Bytes& size = list_.scratch[std::to_underlying(buffer)];
  size = std::max(size, real_size(start_.precision) * reals);
}

}  // namespace fftlift
