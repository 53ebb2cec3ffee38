#include "runtime/verifier.h"

#include <cmath>
#include <limits>

namespace fftlift {
namespace {

double tolerance_of(const Problem& problem) {
  const double epsilon = with_real_type(problem.precision, []<class Real>(Real /*type*/) {
    return static_cast<double>(std::numeric_limits<Real>::epsilon());
  });
  return 4 * epsilon *
         std::max(std::log2(static_cast<double>(product_of_lengths(problem.axes))), 2.0);
}

std::size_t batch_rank_of(const Problem& problem) {
  return problem.distribution ? 1 : problem.batch.size();
}

}  // namespace

Snapshot::Snapshot(const Planes& planes, Layout layout, std::size_t batch_rank)
    : planes_(planes),
      layout_(std::move(layout)),
      batch_rank_(batch_rank),
      packing_(layout_.bytes() > Bytes{} ? pack(layout_) : Packing{}),
      image_((real_size(layout_.precision) * packing_.reals).size()) {}

void Snapshot::retake() {
  if (image_.empty()) return;
  const Bytes bytes = packing_.box.bytes();
  for (int plane = 0; plane < layout_.planes(); ++plane) {
    gather(packing_.box, planes_[static_cast<std::size_t>(plane)], {}, bytes,
           image_.data() + bytes * plane);
  }
}

void Snapshot::restore() const {
  if (image_.empty()) return;
  const Bytes bytes = packing_.box.bytes();
  for (int plane = 0; plane < layout_.planes(); ++plane) {
    scatter(packing_.box, planes_[static_cast<std::size_t>(plane)], {}, bytes,
            image_.data() + bytes * plane);
  }
}

void Snapshot::for_each_part(Index member, FunctionRef<void(Index)> visit) const {
  const View& view = packing_.image;
  const auto offset_of = [&](Index index, std::size_t first_axis, std::size_t end_axis) {
    Index offset = 0;
    for (std::size_t axis = end_axis; axis-- > first_axis;) {
      offset += index % layout_.extents[axis].length * view.strides[axis];
      index /= layout_.extents[axis].length;
    }
    return offset;
  };
  const std::size_t last = layout_.extents.size() - 1;
  Index rows = 1;
  for (std::size_t axis = batch_rank_; axis < last; ++axis) rows *= layout_.extents[axis].length;
  for (Index row = 0; row < rows; ++row) {
    Index offset =
        view.offset + offset_of(member, 0, batch_rank_) + offset_of(row, batch_rank_, last);
    for (Index i = 0; i < layout_.extents[last].length; ++i, offset += view.strides[last]) {
      visit(offset);
      if (view.imaginary != 0) visit(offset + view.imaginary);
    }
  }
}

long double Snapshot::at(Index offset) const {
  return with_real_type(layout_.precision, [&]<class Real>(Real /*type*/) -> long double {
    return reinterpret_cast<const Real*>(image_.data())[offset];
  });
}

Verifier::Verifier(const Problem& problem, const Arrays& arrays,
                   const std::array<Layout, 2>& layouts)
    : problem_(problem),
      input_(arrays.in, layouts[0], batch_rank_of(problem)),
      lifted_(arrays.out, layouts[1], batch_rank_of(problem)),
      reference_(arrays.out, layouts[1], batch_rank_of(problem)) {
  input_.retake();
}

Verification Verifier::check(FunctionRef<void()> run_fftw, Seconds gpu_time, Combine combine) {
  lifted_.retake();
  if (problem_.distribution || problem_.placement != Placement::separate ||
      (problem_.kind == Kind::c2r && !problem_.keeps_input)) {
    input_.restore();
  }
  const Stopwatch stopwatch;
  run_fftw();
  Verification result{.executes = 1,
                      .tolerance = tolerance_of(problem_),
                      .gpu_time = gpu_time,
                      .fftw_time = stopwatch.elapsed()};
  reference_.retake();
  for (Index member = 0; member < product_of_lengths(problem_.batch); ++member) {
    result.worst_error = std::max(result.worst_error, error_of(member, combine));
  }
  if (result.worst_error > result.tolerance) {
    result.mismatches = 1;
  } else {
    lifted_.restore();
  }
  return result;
}

// Each member on its own scale, or a huge one would hide its neighbour's errors.
double Verifier::error_of(Index member, Combine combine) const {
  std::array<long double, 4> sums{};
  auto& [difference, scale, lifted_scale, input_scale] = sums;
  reference_.for_each_part(member, [&](Index offset) {
    const long double wanted = reference_.at(offset);
    const long double got = lifted_.at(offset);
    difference += (got - wanted) * (got - wanted);
    scale += wanted * wanted;
    lifted_scale += got * got;
  });
  // A c2r discards part of its input, but FFTW's rounding errors are in proportion to all of it.
  if (problem_.kind == Kind::c2r) {
    input_.for_each_part(member, [&](Index offset) {
      const long double value = input_.at(offset);
      if (std::isfinite(value)) input_scale += value * value;
    });
  }
  combine(sums);
  // How far a NaN or an infinity spreads within a member depends on the algorithm.
  if (!std::isfinite(scale) || !std::isfinite(lifted_scale)) {
    return std::isfinite(scale) == std::isfinite(lifted_scale) ? 0 : HUGE_VAL;
  }
  const long double factor = problem_.extras.scale;
  scale = std::max(scale, input_scale * factor * factor *
                              static_cast<long double>(product_of_lengths(problem_.axes)));
  return difference == 0 ? 0 : static_cast<double>(std::sqrt(difference / scale));
}

}  // namespace fftlift
