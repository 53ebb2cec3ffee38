#include "abi/describe.h"

#include <algorithm>
#include <span>

namespace fftlift::abi {
namespace {

constexpr int highest_rank = 1024;

bool is_rank(int rank) { return rank >= 0 && rank <= highest_rank; }

// Takes strides in the API's units, which are whole elements.
std::optional<Problem> finish(const Request& request, std::vector<Axis> axes,
                              std::vector<Axis> batch) {
  Problem problem{
      .kind = request.kind,
      .precision = request.precision,
      .direction = request.sign == FFTW_FORWARD ? Direction::forward : Direction::backward,
      .axes = std::move(axes),
      .batch = std::move(batch),
      .split_in = request.split && request.kind != Kind::r2c,
      .split_out = request.split && request.kind != Kind::c2r,
      .keeps_input = (request.flags & FFTW_PRESERVE_INPUT) != 0,
      .distribution = request.distribution};
  if (!has_sane_sizes(problem)) return std::nullopt;
  for (std::size_t i = 0; i < problem.axes.size() && request.kind == Kind::r2r; ++i) {
    const int kind = *reinterpret_cast<const int*>(&request.kinds[i]);
    if (kind < FFTW_R2HC || kind > FFTW_RODFT11) return std::nullopt;
    if (kind == FFTW_REDFT00 && problem.axes[i].length < 2) return std::nullopt;
    problem.axes[i].kind = static_cast<RealKind>(kind);
  }
  const Index in_width = element_width(problem, Side::in);
  const Index out_width = element_width(problem, Side::out);
  for (auto* group : {&problem.axes, &problem.batch}) {
    for (Axis& axis : *group) {
      axis.in = axis.length > 1 ? axis.in * in_width : 0;
      axis.out = axis.length > 1 ? axis.out * out_width : 0;
    }
  }
  if (request.arrays.in[0] == request.arrays.out[0]) problem.placement = Placement::in_place;
  return canonical(std::move(problem));
}

// The length of a row in memory, when the caller gives none.
Index usual_pitch(const Request& request, Side side, Index length) {
  if (!halves_last_axis(request.kind)) return length;
  if (request.kind != (side == Side::in ? Kind::r2c : Kind::c2r)) return half_length(length);
  return request.arrays.in[0] == request.arrays.out[0] ? 2 * half_length(length) : length;
}

// Sets one side's strides. False if they overflow.
bool embed(const Request& request, Side side, const Embedding& embedding, std::vector<Axis>& axes) {
  Index stride = embedding.stride;
  for (std::size_t i = axes.size(); i-- > 0;) {
    axes[i].stride(side) = stride;
    if (i == 0) break;  // embed[0] may be uninitialised
    Index pitch =
        i + 1 == axes.size() ? usual_pitch(request, side, axes[i].length) : axes[i].length;
    if (embedding.embed != nullptr) pitch = embedding.embed[i];
    if (__builtin_mul_overflow(stride, pitch, &stride)) return false;
  }
  return true;
}

template <class Dim>
std::optional<Problem> describe_guru(const Request& request, int rank, const Dim* dims,
                                     int batch_rank, const Dim* batch) {
  if (!is_rank(rank) || !is_rank(batch_rank)) return std::nullopt;
  const auto axes_of = [](const Dim* first, int count) {
    std::vector<Axis> axes;
    for (const Dim& dim : std::span(first, static_cast<std::size_t>(count))) {
      axes.push_back({dim.n, dim.is, dim.os});
    }
    return axes;
  };
  return finish(request, axes_of(dims, rank), axes_of(batch, batch_rank));
}

}  // namespace

std::optional<Problem> describe(const Request& request, int rank, const int* lengths, int howmany,
                                Embedding in, Embedding out) {
  if (!is_rank(rank)) return std::nullopt;
  std::vector<Axis> axes(static_cast<std::size_t>(rank));
  std::transform(lengths, lengths + rank, axes.begin(), [](int length) { return Axis{length}; });
  if (!embed(request, Side::in, in, axes) || !embed(request, Side::out, out, axes))
    return std::nullopt;
  std::vector<Axis> batch;
  if (howmany != 1) batch.push_back({howmany, in.distance, out.distance});
  return finish(request, std::move(axes), std::move(batch));
}

std::optional<Problem> describe(const Request& request, int rank, const fftw_iodim* dims,
                                int batch_rank, const fftw_iodim* batch) {
  return describe_guru(request, rank, dims, batch_rank, batch);
}

std::optional<Problem> describe(const Request& request, int rank, const fftw_iodim64* dims,
                                int batch_rank, const fftw_iodim64* batch) {
  return describe_guru(request, rank, dims, batch_rank, batch);
}

}  // namespace fftlift::abi
