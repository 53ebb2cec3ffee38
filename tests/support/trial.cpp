#include "support/trial.h"

#include <fftw3.h>
#include <fmt/format.h>

#include <cmath>

namespace fftlift::test {
namespace {

constexpr Index margin = 3;  // odd, so that complex numbers are aligned only as real ones are

double epsilon_of(Precision precision) { return precision == Precision::f32 ? 0x1p-23 : 0x1p-52; }

fftwl_plan plan_reference(const Problem& problem, long double* ri, long double* ro) {
  const auto dims_of = [](const std::vector<Axis>& axes) {
    std::vector<fftwl_iodim64> dims;
    dims.reserve(axes.size());
    for (const Axis& axis : axes) dims.push_back({axis.length, axis.in, axis.out});
    return dims;
  };
  const auto dims = dims_of(problem.axes);
  const auto batch = dims_of(problem.batch);
  const auto plan = [&](auto* planner, auto... rest) {
    return planner(static_cast<int>(dims.size()), dims.data(), static_cast<int>(batch.size()),
                   batch.data(), rest..., FFTW_ESTIMATE);
  };
  long double* ii = ri + 1;
  long double* io = ro + 1;
  if (problem.kind == Kind::r2c) return plan(fftwl_plan_guru64_split_dft_r2c, ri, ro, io);
  if (problem.kind == Kind::c2r) return plan(fftwl_plan_guru64_split_dft_c2r, ri, ii, ro);
  if (problem.kind == Kind::c2c) {
    return problem.direction == Direction::forward
               ? plan(fftwl_plan_guru64_split_dft, ri, ii, ro, io)
               : plan(fftwl_plan_guru64_split_dft, ii, ri, io, ro);
  }
  std::vector<fftwl_r2r_kind> kinds;
  kinds.reserve(problem.axes.size());
  for (const Axis& axis : problem.axes) kinds.push_back(static_cast<fftwl_r2r_kind>(axis.kind));
  return plan(fftwl_plan_guru64_r2r, ri, ro, kinds.data());
}

}  // namespace

Trial::Trial(const Problem& problem, unsigned seed) : random_(seed) {
  const Bytes real = real_size(problem.precision);
  AddressRange reach = layout_of(problem, Side::in).reach();
  reach = reach.joined(layout_of(problem, Side::out).reach());
  const Bytes plane = reach.bytes() + real * margin;
  const Index planes = problem.split_in || problem.split_out ? 2 : 1;
  const bool in_place = problem.placement == Placement::in_place;
  memory_.resize((plane * planes * (in_place ? 1 : 2) + real * margin).size());

  std::byte* in = memory_.data() + real * margin + (Layout::nominal_origin - reach.begin);
  std::byte* out = in + plane * (in_place ? 0 : planes);
  call_ = bind(problem, {{in, in + (problem.split_in ? plane : real)},
                         {out, out + (problem.split_out ? plane : real)}});
  refill();
}

void Trial::refill() {
  const Bytes real = real_size(call_.problem.precision);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (Index i = 0; i < std::ssize(memory_) / real.count; ++i) set_number(i, uniform(random_));
}

double Trial::get(Side side, Index real) const {
  return static_cast<double>(number(index_of(call_.arrays.on(side)[0]) + real));
}

void Trial::set_input(Index real, double value) {
  set_number(index_of(call_.arrays.in[0]) + real, value);
}

void Trial::expect() {
  before_.resize(memory_.size() / real_size(call_.problem.precision).size());
  for (Index i = 0; long double& value : before_) value = number(i++);
  std::vector<long double> input;
  for (const Index i : indices(Side::in)) input.push_back(number(i));
  Problem dense = call_.problem;
  dense.split_in = dense.split_out = false;
  dense.placement = Placement::separate;
  expected_.resize(indices(Side::out).size());
  fftwl_plan plan = plan_reference(with_dense_strides(dense), input.data(), expected_.data());
  fftwl_execute(plan);
  fftwl_destroy_plan(plan);
}

double Trial::error() const {
  const std::vector<Index> written = indices(Side::out);
  const std::size_t per_member =
      written.size() / static_cast<std::size_t>(product_of_lengths(call_.problem.batch));
  double worst = 0;
  for (std::size_t first = 0; first < written.size(); first += per_member) {
    long double difference = 0;
    long double scale = 0;
    long double own_scale = 0;
    for (std::size_t i = first; i < first + per_member; ++i) {
      const long double wanted = expected_[i];
      const long double got = number(written[i]);
      difference += (got - wanted) * (got - wanted);
      scale += wanted * wanted;
      own_scale += got * got;
    }
    if (std::isfinite(scale) != std::isfinite(own_scale)) return HUGE_VAL;
    // The inputs are of order one, and a few of them may cancel by chance.
    scale = std::max(scale, static_cast<long double>(per_member) / 4);
    if (std::isfinite(scale))
      worst = std::max(worst, static_cast<double>(std::sqrt(difference / scale)));
  }
  return worst / epsilon_of(call_.problem.precision);
}

std::string Trial::complaint() const {
  constexpr double rounding = 16;
  if (const double found = error(); found > rounding)
    return fmt::format("error of {:.3g} epsilon", found);
  std::vector<bool> may_change(before_.size());
  const Problem& problem = call_.problem;
  for (const Side side : both_sides) {
    if (side == Side::in && (problem.kind != Kind::c2r || problem.keeps_input)) continue;
    for (const Index i : indices(side)) may_change[static_cast<std::size_t>(i)] = true;
  }
  for (std::size_t i = 0; i < before_.size(); ++i) {
    if (!may_change[i] && !std::isnan(before_[i]) && number(static_cast<Index>(i)) != before_[i]) {
      return fmt::format("number {} is not the transform's to change", i);
    }
  }
  return {};
}

long double Trial::number(Index index) const {
  return with_real_type(call_.problem.precision, [&]<class Real>(Real /*type*/) -> long double {
    return reinterpret_cast<const Real*>(memory_.data())[index];
  });
}

void Trial::set_number(Index index, double value) {
  with_real_type(call_.problem.precision, [&]<class Real>(Real /*type*/) {
    reinterpret_cast<Real*>(memory_.data())[index] = static_cast<Real>(value);
  });
}

std::vector<Index> Trial::indices(Side side) const {
  Layout layout = layout_of(call_.problem, side);
  const Planes& planes = call_.arrays.on(side);
  if (layout.element != Element::real)
    layout.extents.push_back({2, index_of(planes[1]) - index_of(planes[0])});
  std::vector<Index> all{index_of(planes[0])};
  for (const auto [length, stride] : layout.extents) {
    std::vector<Index> finer;
    for (const Index start : all) {
      for (Index i = 0; i < length; ++i) finer.push_back(start + i * stride);
    }
    all = std::move(finer);
  }
  return all;
}

Index Trial::index_of(const std::byte* address) const {
  return (address - memory_.data()) / real_size(call_.problem.precision).count;
}

}  // namespace fftlift::test
