// Every planner and every execute call. Compiled once for each precision.
#include <array>

#include "cases.h"

#ifdef SINGLE
#define FFTW(name) fftwf_##name
#define NAMED(name) float_##name
#define PREFIX "float_"
using Real = float;
#else
#define FFTW(name) fftw_##name
#define NAMED(name) double_##name
#define PREFIX "double_"
using Real = double;
#endif

namespace {

// Two arrays, each also seen as complex and as the two halves of a split one.
struct Arrays {
  static constexpr std::size_t half = 1200;
  mutable std::vector<Real> a = noise<Real>(2 * half, 1);
  mutable std::vector<Real> b = noise<Real>(2 * half, 2);
  Real* in = a.data();
  Real* out = b.data();
  Real* in2 = in + half;
  Real* out2 = out + half;
  FFTW(complex) * complex_in = as_complex(a);
  FFTW(complex) * complex_out = as_complex(b);

  void finish(const char* label) const {
    show(label, b);
    std::ranges::copy(noise<Real>(2 * half, 1), in);
    std::ranges::copy(noise<Real>(2 * half, 2), out);
  }
};

#define TRY(planner, ...) (run_once(FFTW(planner)(__VA_ARGS__, quick)), x.finish(#planner))

void basic() {
  const Arrays x;
  const std::array n{3, 4, 5, 6};
  const std::array kinds{FFTW_REDFT10, FFTW_RODFT00, FFTW_DHT, FFTW_HC2R};
  TRY(plan_dft, 4, n.data(), x.complex_in, x.complex_out, FFTW_BACKWARD);
  TRY(plan_dft_1d, 30, x.complex_in, x.complex_out, FFTW_FORWARD);
  TRY(plan_dft_2d, 6, 7, x.complex_in, x.complex_out, FFTW_BACKWARD);
  TRY(plan_dft_3d, 3, 4, 5, x.complex_out, x.complex_out, FFTW_FORWARD);
  TRY(plan_dft_r2c, 4, n.data(), x.in, x.complex_out);
  TRY(plan_dft_r2c_1d, 31, x.in, x.complex_out);
  TRY(plan_dft_r2c_2d, 6, 8, x.out, x.complex_out);
  TRY(plan_dft_r2c_3d, 3, 4, 5, x.in, x.complex_out);
  TRY(plan_dft_c2r, 4, n.data(), x.complex_in, x.out);
  TRY(plan_dft_c2r_1d, 32, x.complex_in, x.out);
  TRY(plan_dft_c2r_2d, 6, 7, x.complex_in, x.out);
  TRY(plan_dft_c2r_3d, 3, 4, 6, x.complex_in, x.out);
  TRY(plan_r2r, 4, n.data(), x.in, x.out, kinds.data());
  TRY(plan_r2r_1d, 33, x.in, x.out, FFTW_REDFT00);
  TRY(plan_r2r_2d, 6, 7, x.in, x.out, FFTW_RODFT11, FFTW_R2HC);
  TRY(plan_r2r_3d, 3, 4, 5, x.out, x.out, FFTW_REDFT01, FFTW_RODFT10, FFTW_REDFT11);
}

#define TRY_GURU(planner, ...)                                       \
  (TRY(plan_guru_##planner, 2, dims.data(), 1, &batch, __VA_ARGS__), \
   TRY(plan_guru64_##planner, 2, dims64.data(), 1, &batch64, __VA_ARGS__))

void guru() {
  const Arrays x;
  const std::array<fftw_iodim, 2> dims{{{5, 1, 17}, {6, 6, 2}}};
  const std::array<fftw_iodim64, 2> dims64{{{4, 20, 1}, {7, 2, 5}}};
  const fftw_iodim batch{3, 40, 100};
  const fftw_iodim64 batch64{2, 90, 41};
  const std::array kinds{FFTW_RODFT01, FFTW_REDFT10};
  TRY_GURU(dft, x.complex_in, x.complex_out, FFTW_FORWARD);
  TRY_GURU(dft_r2c, x.in, x.complex_out);
  TRY_GURU(dft_c2r, x.complex_in, x.out);
  TRY_GURU(r2r, x.in, x.out, kinds.data());
  TRY_GURU(split_dft, x.in, x.in2, x.out, x.out2);
  TRY_GURU(split_dft_r2c, x.in, x.out, x.out2);
  TRY_GURU(split_dft_c2r, x.in, x.in2, x.out);
}

void advanced() {
  const Arrays x;
  std::minstd_rand random(7);
  const auto up_to = [&](int most) {
    return 1 + static_cast<int>(random() % static_cast<unsigned>(most));
  };
  for (int turn = 0; turn < 24; ++turn) {
    const int rank = up_to(2);
    const std::array n{up_to(5) + 1, up_to(6) + 1};
    const std::array wider{-1, n[1] + up_to(2)};  // the first is never read
    const int howmany = up_to(3);
    const int* inembed = up_to(2) == 1 ? nullptr : wider.data();
    const int* onembed = up_to(2) == 1 ? nullptr : wider.data();
    const int stride = up_to(3);
    const bool interleaved = stride >= howmany && up_to(2) == 1;
    const int distance = interleaved ? 1 : 56 * stride;
    const std::array kinds{static_cast<fftw_r2r_kind>(up_to(10)),
                           static_cast<fftw_r2r_kind>(up_to(10))};
#define TRY_MANY(planner, from, to, ...)                                                      \
  TRY(planner, rank, n.data(), howmany, from, inembed, stride, distance, to, onembed, stride, \
      distance __VA_OPT__(, ) __VA_ARGS__)
    if (turn % 4 == 0) TRY_MANY(plan_many_dft, x.complex_in, x.complex_out, FFTW_BACKWARD);
    if (turn % 4 == 1) TRY_MANY(plan_many_dft_r2c, x.in, x.complex_out);
    if (turn % 4 == 2) TRY_MANY(plan_many_dft_c2r, x.complex_in, x.out);
    if (turn % 4 == 3) TRY_MANY(plan_many_r2r, x.in, x.out, kinds.data());
  }
}

void new_arrays() {
  const Arrays planned;
  const Arrays x;
  const fftw_iodim row{24, 1, 1};
  const fftw_r2r_kind kind = FFTW_DHT;
  const auto execute = [&](const char* label, FFTW(plan) plan, auto* call, auto... arrays) {
    call(plan, arrays...);
    FFTW(destroy_plan)(plan);
    x.finish(label);
  };
#define ON(name, ...) \
  #name, FFTW(plan_guru_##name)(1, &row, 0, nullptr, __VA_ARGS__, quick), FFTW(execute_##name)
  execute(ON(dft, planned.complex_in, planned.complex_out, FFTW_FORWARD), x.complex_in,
          x.complex_out);
  execute(ON(dft_r2c, planned.in, planned.complex_out), x.in, x.complex_out);
  execute(ON(dft_c2r, planned.complex_in, planned.out), x.complex_in, x.out);
  execute(ON(r2r, planned.in, planned.out, &kind), x.in, x.out);
  execute(ON(split_dft, planned.in, planned.in2, planned.out, planned.out2), x.in, x.in2, x.out,
          x.out2);
  execute(ON(split_dft_r2c, planned.in, planned.out, planned.out2), x.in, x.out, x.out2);
  execute(ON(split_dft_c2r, planned.in, planned.in2, planned.out), x.in, x.in2, x.out);
  planned.finish("untouched");
}

}  // namespace

Cases NAMED(planner_cases)() {
  return {{PREFIX "planners", [] {
             basic();
             guru();
             advanced();
             new_arrays();
           }}};
}
