// FFTW's planners. Each describes its problem, and leaves the same call on the real FFTW to be
// made.
#include <array>
#include <tuple>

#include "abi/intercept.h"
#include "abi/precision.h"

using fftlift::Kind;
using fftlift::abi::describe;
using fftlift::abi::Embedding;
using fftlift::abi::planes;
using fftlift::abi::Request;

namespace {

Request c2c(Complex* in, Complex* out, int sign, unsigned flags) {
  return {
      .precision = precision, .arrays = {planes(in), planes(out)}, .sign = sign, .flags = flags};
}

Request r2c(Real* in, Complex* out, unsigned flags) {
  return {.kind = Kind::r2c,
          .precision = precision,
          .arrays = {planes(in), planes(out)},
          .flags = flags};
}

Request c2r(Complex* in, Real* out, unsigned flags) {
  return {.kind = Kind::c2r,
          .precision = precision,
          .arrays = {planes(in), planes(out)},
          .flags = flags};
}

Request r2r(Real* in, Real* out, const R2rKind* kinds, unsigned flags) {
  return {.kind = Kind::r2r,
          .precision = precision,
          .arrays = {planes(in), planes(out)},
          .kinds = kinds,
          .flags = flags};
}

Request split(Kind kind, fftlift::Planes in, fftlift::Planes out, unsigned flags) {
  return {.kind = kind, .precision = precision, .arrays = {in, out}, .split = true, .flags = flags};
}

// A planner's arguments are its shape, as `describe` takes it, and then the rest.
template <class... Shape>
class Planner {
 public:
  explicit Planner(const Request& request, Shape... shape) : request_(request), shape_(shape...) {}

  // `arguments` are all but the flags, which are always last.
  template <class Signature, class... Arguments>
  Handle via(const Library& fftw, fftlift::fftw::Function function, Arguments... arguments) const {
    auto* real = reinterpret_cast<Signature*>(fftw.find(function));
    const auto problem = [&] {
      return std::apply([&](Shape... shape) { return describe(request_, shape...); }, shape_);
    };
    return static_cast<Handle>(
        fftlift::abi::plan(fftw, request_, problem,
                           [&](unsigned flags) -> void* { return real(arguments..., flags); }));
  }

 private:
  Request request_;
  std::tuple<Shape...> shape_;
};

}  // namespace

#define VIA(name, ...) via<decltype(FFTW(name))>(CALLERS_FFTW(name), FUNCTION(name), __VA_ARGS__)

// The basic interface.

EXPORT(Handle, plan_dft)
(int rank, const int* n, Complex* in, Complex* out, int sign, unsigned flags) {
  return Planner(c2c(in, out, sign, flags), rank, n).VIA(plan_dft, rank, n, in, out, sign);
}

EXPORT(Handle, plan_dft_1d)(int n, Complex* in, Complex* out, int sign, unsigned flags) {
  return Planner(c2c(in, out, sign, flags), 1, &n).VIA(plan_dft_1d, n, in, out, sign);
}

EXPORT(Handle, plan_dft_2d)(int n0, int n1, Complex* in, Complex* out, int sign, unsigned flags) {
  return Planner(c2c(in, out, sign, flags), 2, std::array{n0, n1}.data())
      .VIA(plan_dft_2d, n0, n1, in, out, sign);
}

EXPORT(Handle, plan_dft_3d)
(int n0, int n1, int n2, Complex* in, Complex* out, int sign, unsigned flags) {
  return Planner(c2c(in, out, sign, flags), 3, std::array{n0, n1, n2}.data())
      .VIA(plan_dft_3d, n0, n1, n2, in, out, sign);
}

EXPORT(Handle, plan_dft_r2c)(int rank, const int* n, Real* in, Complex* out, unsigned flags) {
  return Planner(r2c(in, out, flags), rank, n).VIA(plan_dft_r2c, rank, n, in, out);
}

EXPORT(Handle, plan_dft_r2c_1d)(int n, Real* in, Complex* out, unsigned flags) {
  return Planner(r2c(in, out, flags), 1, &n).VIA(plan_dft_r2c_1d, n, in, out);
}

EXPORT(Handle, plan_dft_r2c_2d)(int n0, int n1, Real* in, Complex* out, unsigned flags) {
  return Planner(r2c(in, out, flags), 2, std::array{n0, n1}.data())
      .VIA(plan_dft_r2c_2d, n0, n1, in, out);
}

EXPORT(Handle, plan_dft_r2c_3d)(int n0, int n1, int n2, Real* in, Complex* out, unsigned flags) {
  return Planner(r2c(in, out, flags), 3, std::array{n0, n1, n2}.data())
      .VIA(plan_dft_r2c_3d, n0, n1, n2, in, out);
}

EXPORT(Handle, plan_dft_c2r)(int rank, const int* n, Complex* in, Real* out, unsigned flags) {
  return Planner(c2r(in, out, flags), rank, n).VIA(plan_dft_c2r, rank, n, in, out);
}

EXPORT(Handle, plan_dft_c2r_1d)(int n, Complex* in, Real* out, unsigned flags) {
  return Planner(c2r(in, out, flags), 1, &n).VIA(plan_dft_c2r_1d, n, in, out);
}

EXPORT(Handle, plan_dft_c2r_2d)(int n0, int n1, Complex* in, Real* out, unsigned flags) {
  return Planner(c2r(in, out, flags), 2, std::array{n0, n1}.data())
      .VIA(plan_dft_c2r_2d, n0, n1, in, out);
}

EXPORT(Handle, plan_dft_c2r_3d)(int n0, int n1, int n2, Complex* in, Real* out, unsigned flags) {
  return Planner(c2r(in, out, flags), 3, std::array{n0, n1, n2}.data())
      .VIA(plan_dft_c2r_3d, n0, n1, n2, in, out);
}

EXPORT(Handle, plan_r2r)
(int rank, const int* n, Real* in, Real* out, const R2rKind* kind, unsigned flags) {
  return Planner(r2r(in, out, kind, flags), rank, n).VIA(plan_r2r, rank, n, in, out, kind);
}

EXPORT(Handle, plan_r2r_1d)(int n, Real* in, Real* out, R2rKind kind, unsigned flags) {
  return Planner(r2r(in, out, &kind, flags), 1, &n).VIA(plan_r2r_1d, n, in, out, kind);
}

EXPORT(Handle, plan_r2r_2d)
(int n0, int n1, Real* in, Real* out, R2rKind kind0, R2rKind kind1, unsigned flags) {
  return Planner(r2r(in, out, std::array{kind0, kind1}.data(), flags), 2, std::array{n0, n1}.data())
      .VIA(plan_r2r_2d, n0, n1, in, out, kind0, kind1);
}

EXPORT(Handle, plan_r2r_3d)
(int n0, int n1, int n2, Real* in, Real* out, R2rKind kind0, R2rKind kind1, R2rKind kind2,
 unsigned flags) {
  return Planner(r2r(in, out, std::array{kind0, kind1, kind2}.data(), flags), 3,
                 std::array{n0, n1, n2}.data())
      .VIA(plan_r2r_3d, n0, n1, n2, in, out, kind0, kind1, kind2);
}

// The advanced interface.

EXPORT(Handle, plan_many_dft)
(int rank, const int* n, int howmany, Complex* in, const int* inembed, int istride, int idist,
 Complex* out, const int* onembed, int ostride, int odist, int sign, unsigned flags) {
  return Planner(c2c(in, out, sign, flags), rank, n, howmany, Embedding{inembed, istride, idist},
                 Embedding{onembed, ostride, odist})
      .VIA(plan_many_dft, rank, n, howmany, in, inembed, istride, idist, out, onembed, ostride,
           odist, sign);
}

EXPORT(Handle, plan_many_dft_r2c)
(int rank, const int* n, int howmany, Real* in, const int* inembed, int istride, int idist,
 Complex* out, const int* onembed, int ostride, int odist, unsigned flags) {
  return Planner(r2c(in, out, flags), rank, n, howmany, Embedding{inembed, istride, idist},
                 Embedding{onembed, ostride, odist})
      .VIA(plan_many_dft_r2c, rank, n, howmany, in, inembed, istride, idist, out, onembed, ostride,
           odist);
}

EXPORT(Handle, plan_many_dft_c2r)
(int rank, const int* n, int howmany, Complex* in, const int* inembed, int istride, int idist,
 Real* out, const int* onembed, int ostride, int odist, unsigned flags) {
  return Planner(c2r(in, out, flags), rank, n, howmany, Embedding{inembed, istride, idist},
                 Embedding{onembed, ostride, odist})
      .VIA(plan_many_dft_c2r, rank, n, howmany, in, inembed, istride, idist, out, onembed, ostride,
           odist);
}

EXPORT(Handle, plan_many_r2r)
(int rank, const int* n, int howmany, Real* in, const int* inembed, int istride, int idist,
 Real* out, const int* onembed, int ostride, int odist, const R2rKind* kind, unsigned flags) {
  return Planner(r2r(in, out, kind, flags), rank, n, howmany, Embedding{inembed, istride, idist},
                 Embedding{onembed, ostride, odist})
      .VIA(plan_many_r2r, rank, n, howmany, in, inembed, istride, idist, out, onembed, ostride,
           odist, kind);
}

// The guru interface, once with int and once with ptrdiff_t.

#define GURU_PLANNER(name, Dim, request, parameters, arguments)                             \
  EXPORT(Handle, name)                                                                      \
  (int rank, const Dim* dims, int howmany_rank, const Dim* howmany_dims, UNWRAP parameters, \
   unsigned flags) {                                                                        \
    return Planner(request, rank, dims, howmany_rank, howmany_dims)                         \
        .VIA(name, rank, dims, howmany_rank, howmany_dims, UNWRAP arguments);               \
  }

#define GURU_PLANNERS(name, ...)                          \
  GURU_PLANNER(plan_guru_##name, fftw_iodim, __VA_ARGS__) \
  GURU_PLANNER(plan_guru64_##name, fftw_iodim64, __VA_ARGS__)

GURU_PLANNERS(dft, c2c(in, out, sign, flags), (Complex * in, Complex* out, int sign),
              (in, out, sign))
GURU_PLANNERS(dft_r2c, r2c(in, out, flags), (Real * in, Complex* out), (in, out))
GURU_PLANNERS(dft_c2r, c2r(in, out, flags), (Complex * in, Real* out), (in, out))
GURU_PLANNERS(r2r, r2r(in, out, kind, flags), (Real * in, Real* out, const R2rKind* kind),
              (in, out, kind))
GURU_PLANNERS(split_dft, split(Kind::c2c, planes(ri, ii), planes(ro, io), flags),
              (Real * ri, Real* ii, Real* ro, Real* io), (ri, ii, ro, io))
GURU_PLANNERS(split_dft_r2c, split(Kind::r2c, planes(in), planes(ro, io), flags),
              (Real * in, Real* ro, Real* io), (in, ro, io))
GURU_PLANNERS(split_dft_c2r, split(Kind::c2r, planes(ri, ii), planes(out), flags),
              (Real * ri, Real* ii, Real* out), (ri, ii, out))
