// A wave in a periodic cube whose sound speed differs along each axis. The pressure p has a rate
// field for each axis:  dv/dt = c^2 d^2p/dx^2  and  dp/dt = vx + vy + vz.
// A step is one r2c, three c2r and pointwise work.
#pragma once

#include <fftw3.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fftlift/fftlift.hpp>

struct Wave {
  using Real = std::vector<double>;
  using Complex = std::vector<std::complex<double>>;
  static constexpr double dt = 0.1;

  explicit Wave(int side)
      : n(static_cast<std::size_t>(side)),
        p(n * n * n),
        work(p.size()),
        spectrum(n * n * (n / 2 + 1)),
        derivative(spectrum.size()) {
    for (std::size_t i = 0; i < p.size(); ++i) p[i] = static_cast<double>(i * i % 1009) / 1009;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      v[axis].resize(p.size());
      stiffness[axis].resize(axis < 2 ? n : n / 2 + 1);
      for (std::size_t k = 0; k < stiffness[axis].size(); ++k) {
        const double wavenumber = 2 * M_PI * static_cast<double>(std::min(k, n - k)) / side;
        stiffness[axis][k] =
            -speed(axis) * speed(axis) * wavenumber * wavenumber / static_cast<double>(p.size());
      }
    }
  }

  static double speed(std::size_t axis) { return 1 + 0.25 * static_cast<double>(axis); }
  static fftw_complex* data(Complex& array) {
    return reinterpret_cast<fftw_complex*>(array.data());
  }

  std::size_t n;
  Real p;
  Real work;
  Complex spectrum;
  Complex derivative;
  std::array<Real, 3> v;
  std::array<Real, 3> stiffness;  // for each wavenumber of its axis
};

// The same two plans serve both versions of the step.
class WavePlans {
 public:
  explicit WavePlans(Wave& wave) {
    const int n = static_cast<int>(wave.n);
    forward_.reset(
        fftw_plan_dft_r2c_3d(n, n, n, wave.p.data(), Wave::data(wave.spectrum), FFTW_ESTIMATE));
    backward_.reset(fftw_plan_dft_c2r_3d(n, n, n, Wave::data(wave.derivative), wave.work.data(),
                                         FFTW_ESTIMATE));
  }

  void forward() const { fftw_execute(forward_.get()); }
  void backward() const { fftw_execute(backward_.get()); }

 private:
  using Plan = std::unique_ptr<fftw_plan_s, void (*)(fftw_plan)>;
  Plan forward_{nullptr, fftw_destroy_plan};
  Plan backward_{nullptr, fftw_destroy_plan};
};

// `loop(count, body)` calls body(i) for each i.
template <class Plans, class Loop>
void plain_step(Wave& w, const Plans& plans, Loop loop) {
  plans.forward();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    loop(w.n * w.n, [&](std::size_t row) {
      const std::size_t columns = w.n / 2 + 1;
      const double* factor = &w.stiffness[axis][axis == 0 ? row / w.n : axis == 1 ? row % w.n : 0];
      for (std::size_t k = 0, i = row * columns; k < columns; ++k, ++i)
        w.derivative[i] = w.spectrum[i] * factor[axis == 2 ? k : 0];
    });
    plans.backward();
    loop(w.p.size(), [&](std::size_t i) {
      w.v[axis][i] += Wave::dt * w.work[i];
      w.p[i] += Wave::dt * w.v[axis][i];
    });
  }
}

// The wave's arrays are on the GPUs for as long as this lives.
class ResidentWave {
 public:
  explicit ResidentWave(Wave& wave)
      : real_(3, static_cast<std::ptrdiff_t>(wave.n)),
        half_{real_[0], real_[0], real_[0] / 2 + 1},
        p_(wave.p.data(), real_),
        work_(wave.work.data(), real_),
        spectrum_(wave.spectrum.data(), half_),
        derivative_(wave.derivative.data(), half_) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      v_.emplace_back(wave.v[axis].data(), real_);
      std::vector<std::ptrdiff_t> along_axis(3, 1);
      along_axis[axis] = half_[axis];
      stiffness_.emplace_back(wave.stiffness[axis].data(), along_axis);
    }
  }

  void step(const WavePlans& plans) const {
    plans.forward();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      fftlift::multiply(derivative_, spectrum_, stiffness_[axis]);
      plans.backward();
      fftlift::axpby(v_[axis], 1, v_[axis], Wave::dt, work_);
      fftlift::axpby(p_, 1, p_, Wave::dt, v_[axis]);
    }
  }

 private:
  std::vector<std::ptrdiff_t> real_;
  std::vector<std::ptrdiff_t> half_;
  fftlift::Resident p_;
  fftlift::Resident work_;
  fftlift::Resident spectrum_;
  fftlift::Resident derivative_;
  std::vector<fftlift::Resident> v_;
  std::vector<fftlift::Resident> stiffness_;
};
