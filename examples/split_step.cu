// split_step [SIDE [STEPS]]: the nonlinear Schroedinger equation in a square, by the split-step
// method. Its two pointwise steps are the program's own functors, which run wherever the array is.
#include <fftw3.h>

#include <cmath>
#include <fftlift/for_each.cuh>

#include "compare.hpp"

namespace {

constexpr double dt = 0.05;

struct Amplitude {
  double re, im;

  FFTLIFT_FUNCTOR void turn(double angle, double gain) {
    *this = {gain * (re * cos(angle) - im * sin(angle)),
             gain * (re * sin(angle) + im * cos(angle))};
  }
};

struct Focus {
  FFTLIFT_FUNCTOR void operator()(Amplitude& u, fftlift::Position /*anywhere*/) const {
    u.turn(dt * (u.re * u.re + u.im * u.im), 1);
  }
};

// A position is the element's true wavenumber, however the GPUs have shuffled the spectrum.
struct Disperse {
  std::ptrdiff_t side;

  [[nodiscard]] FFTLIFT_FUNCTOR double wavenumber(std::ptrdiff_t k) const {
    return 2 * M_PI * static_cast<double>(2 * k > side ? k - side : k) / static_cast<double>(side);
  }
  FFTLIFT_FUNCTOR void operator()(Amplitude& u, fftlift::Position at) const {
    const double kx = wavenumber(at.i);
    const double ky = wavenumber(at.j);
    u.turn(-dt * (kx * kx + 2 * ky * ky), 1 / static_cast<double>(side * side));
  }
};

using Field = std::vector<std::complex<double>>;

Field first_pulse(int side) {
  Field u;
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j)
      u.emplace_back(std::exp(-std::hypot(i - side / 2.0, j - side / 3.0) / 8));
  }
  return u;
}

template <class Apply>
void solve(Field& u, int side, int steps, Apply apply) {
  auto* data = reinterpret_cast<fftw_complex*>(u.data());
  fftw_plan forward = fftw_plan_dft_2d(side, side, data, data, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_plan backward = fftw_plan_dft_2d(side, side, data, data, FFTW_BACKWARD, FFTW_ESTIMATE);
  for (int step = 0; step < steps; ++step) {
    apply(Focus{});
    fftw_execute(forward);
    apply(Disperse{side});
    fftw_execute(backward);
  }
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
}

Field solve_plain(int side, int steps) {
  Field u = first_pulse(side);
  solve(u, side, steps, [&](auto functor) {
    for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{side} * side; ++i) {
      functor(reinterpret_cast<Amplitude*>(u.data()) [i], { i / side, i % side, 0 });
    }
  });
  return u;
}

Field solve_resident(int side, int steps) {
  Field u = first_pulse(side);
  fftlift::Resident resident(u.data(), {side, side});
  solve(u, side, steps, [&](auto functor) { fftlift::for_each<Amplitude>(resident, functor); });
  resident.release();
  return u;
}

}  // namespace

int main(int argc, char** argv) try {
  const int side = argument(argc, argv, 1, 100);
  const int steps = argument(argc, argv, 2, 10);
  return compare([&] { return solve_plain(side, steps); },
                 [&] { return solve_resident(side, steps); }, 1e-12);
} catch (const std::exception& error) {
  return fail(error);
}
