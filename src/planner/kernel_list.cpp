#include "planner/kernel_list.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace fftlift {
namespace {

constexpr Index largest_radix = 127;  // of cuFFT; beyond it, it takes Bluestein's method

bool adjoins(const StepAxis& inner, const StepAxis& outer) {
  return outer.from == inner.from * inner.length && outer.to == inner.to * inner.length &&
         outer.phase == inner.phase * inner.length;
}

}  // namespace

Step make_step(Step step, std::size_t axis, const std::vector<Index>& shape, const View& from,
               const View& to, std::optional<std::size_t> phase_axis) {
  step.along = {shape[axis], from.strides[axis], to.strides[axis]};
  step.from_imaginary = from.imaginary;
  step.to_imaginary = to.imaginary;
  std::vector<StepAxis> lines;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (i == axis || shape[i] == 1) continue;
    lines.push_back({shape[i], from.strides[i], to.strides[i], i == phase_axis ? 1 : 0});
  }
  // Neighbouring lines should be neighbours on the side where a line's own elements are not.
  const auto stride =
      std::abs(step.along.from) >= std::abs(step.along.to) ? &StepAxis::from : &StepAxis::to;
  std::ranges::sort(lines, {}, [&](const StepAxis& line) { return std::abs(line.*stride); });
  step.rank = 0;
  step.line_count = 1;
  for (const StepAxis& line : lines) {
    if (step.operation == Operation::copy && step.rank == 0 && adjoins(step.along, line)) {
      step.along.length *= line.length;
      continue;
    }
    if (step.rank > 0 && adjoins(step.lines[step.rank - 1], line)) {
      step.lines[step.rank - 1].length *= line.length;
    } else {
      step.lines[step.rank++] = line;
    }
    step.line_count *= line.length;
  }
  return step;
}

std::optional<PlaneRepair> plane_repair(const FftShape& shape, Index shards, Index shard) {
  const std::size_t rank = shape.lengths.size();
  const Index height = rank > 1 ? shape.lengths[0] : 1;
  const Index all_rows = rank > 2 ? shape.lengths[1] : 1;
  const Index all_columns = shape.complex_columns();
  const Slice rows = rank == 3 ? slice_of(all_rows, shards, shard) : Slice{0, 1};
  const Slice columns = rank == 2 ? slice_of(all_columns, shards, shard) : Slice{0, all_columns};
  const bool has_dc = columns.first == 0;
  const bool has_nyquist = shape.lengths.back() % 2 == 0 && columns.end() == all_columns;
  const Index planes = (has_dc ? 1 : 0) + (has_nyquist ? 1 : 0);
  if (planes == 0) return std::nullopt;

  // The axes are: row, member of the batch, plane, height.
  const std::vector<Index> part{rows.count, shape.batch, planes, height};
  const Index slab = 2 * rows.count * columns.count;
  const View data{0, {2 * columns.count, height * slab, 2 * (columns.count - 1), slab}, 1};
  const Index spare_row = 2 * shape.batch * planes * height;
  View spare{0, {spare_row, 2 * planes * height, 2 * height, 2}, 1};

  PlaneRepair repair;
  repair.extract = make_step({.precision = shape.precision}, 3, part, data, spare);
  spare.strides[0] = 0;  // hermitian_part finds both rows from the phase
  repair.symmetrize = make_step({.operation = Operation::symmetrize,
                                 .precision = shape.precision,
                                 .length = height,
                                 .first_phase = rows.first,
                                 .period = all_rows,
                                 .phase_stride = spare_row},
                                3, part, spare, data, 0);
  repair.data_offset = has_dc ? 0 : 2 * (columns.count - 1);
  repair.part = {rows.first * spare_row, rows.count * spare_row};
  repair.reals = all_rows * spare_row;
  return repair;
}

Index largest_prime_factor(Index n) {
  Index largest = 1;
  for (Index factor = 2; factor * factor <= n; factor += factor == 2 ? 1 : 2) {
    for (; n % factor == 0; n /= factor) largest = factor;
  }
  return std::max(largest, n);
}

Index expected_kernels(const FftShape& shape) {
  Index kernels = 0;
  for (const Index length : shape.lengths) {
    const bool is_long = length > 4096;
    kernels += is_long ? (largest_prime_factor(length) > largest_radix ? 7 : 2) : 1;
  }
  return kernels + (halves_last_axis(shape.kind) && shape.lengths.back() > 4096 ? 1 : 0);
}

Bytes expected_work_size(const FftShape& shape) {
  Index factor = 1;
  for (const Index length : shape.lengths) {
    if (largest_prime_factor(length) <= largest_radix) continue;
    // Bluestein's method keeps two copies, padded to a power of two.
    const auto padded = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(2 * length)));
    factor = std::max(factor, divide_up(2 * padded, length));
  }
  return shape.complex_bytes() * factor;
}

Bytes expected_work_size(const KernelList& list) {
  Bytes size;
  for (const Kernel& kernel : list.kernels) {
    if (const auto* call = std::get_if<FftCall>(&kernel.work)) {
      size = std::max(size, expected_work_size(call->shape));
    }
  }
  return size;
}

}  // namespace fftlift
