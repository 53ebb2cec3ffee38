// Incompressible flow in a periodic cube of side 2 pi, by the pseudo-spectral method:
//   du/dt = P(u x curl u) + nu laplacian(u),  where P removes the gradient of the pressure.
// A step has three Runge-Kutta stages, each with six c2r, three r2c and pointwise work.
#pragma once

#include <fftw3.h>

#include <array>
#include <cmath>
#include <fftlift/fftlift.hpp>

// A Taylor-Green vortex, tilted so that it involves every axis and component. It keeps its shape,
// and decays as exp(-nu (|p|^2 + |q|^2) t).
struct Vortex {
  using Vector = std::array<double, 3>;
  static constexpr Vector p{1, 2, 2};
  static constexpr Vector q{2, 1, -2};

  static double velocity(std::size_t component, Vector x) {
    const auto phase = [&](Vector k) { return k[0] * x[0] + k[1] * x[1] + k[2] * x[2]; };
    return (p[component] * std::sin(phase(p)) * std::cos(phase(q)) -
            q[component] * std::cos(phase(p)) * std::sin(phase(q))) /
           3;
  }
  static double decay(double viscosity, double time) { return std::exp(-18 * viscosity * time); }
};

// Each vector field has its components one after the other.
struct Flow {
  using Real = std::vector<double>;
  using Complex = std::vector<std::complex<double>>;
  static constexpr double viscosity = 0.01;
  static constexpr double dt = 0.002;
  // Williamson's scheme: change = keep * change + dt * du/dt, then u += advance * change.
  struct Stage {
    double keep, advance;
  };
  static constexpr std::array<Stage, 3> stages{
      {{0, 1.0 / 3}, {-5.0 / 9, 15.0 / 16}, {-153.0 / 128, 8.0 / 15}}};

  explicit Flow(int side)
      : n(static_cast<std::size_t>(side)),
        columns(n / 2 + 1),
        points(n * n * n),
        modes(n * n * columns),
        u(3 * modes),
        change(u.size()),
        spectra(6 * modes),
        fields(6 * points),
        force(3 * points) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      for (int i = 0; i < (axis < 2 ? side : side / 2 + 1); ++i) {
        k[axis].push_back(2 * i > side ? i - side : i);
        // The two-thirds rule against aliasing, and a third of FFTW's normalisation.
        filter[axis].push_back(3 * std::abs(k[axis].back()) < side ? 1.0 / side : 0);
      }
    }
  }

  [[nodiscard]] Vortex::Vector position(std::size_t point) const {
    const auto at = [&](std::size_t i) {
      return 2 * M_PI * static_cast<double>(i % n) / static_cast<double>(n);
    };
    return {at(point / n / n), at(point / n), at(point)};
  }

  // `plans` transform `force` into the first three `spectra`, and all six into `fields`. A shear
  // along x distorts the vortex.
  template <class Plans>
  void start_with_vortex(const Plans& plans, double shear) {
    for (std::size_t i = 0; i < force.size(); ++i) {
      const Vortex::Vector x = position(i % points);
      force[i] = Vortex::velocity(i / points, x) + (i < points ? shear * std::sin(x[1]) : 0);
    }
    plans.forward();
    for (std::size_t i = 0; i < u.size(); ++i) u[i] = spectra[i] / static_cast<double>(points);
  }

  std::size_t n, columns, points, modes;
  Complex u;
  Complex change;
  Complex spectra;  // of u and its curl, and then of the force
  Real fields;
  Real force;
  std::array<Real, 3> k;
  std::array<Real, 3> filter;
};

class FlowPlans {
 public:
  explicit FlowPlans(Flow& flow, unsigned flags = FFTW_ESTIMATE) {
    const int n = static_cast<int>(flow.n);
    const std::array<int, 3> lengths{n, n, n};
    const int points = static_cast<int>(flow.points);
    const int modes = static_cast<int>(flow.modes);
    auto* spectra = reinterpret_cast<fftw_complex*>(flow.spectra.data());
    forward_.reset(fftw_plan_many_dft_r2c(3, lengths.data(), 3, flow.force.data(), nullptr, 1,
                                          points, spectra, nullptr, 1, modes, flags));
    backward_.reset(fftw_plan_many_dft_c2r(3, lengths.data(), 6, spectra, nullptr, 1, modes,
                                           flow.fields.data(), nullptr, 1, points, flags));
  }

  void forward() const { fftw_execute(forward_.get()); }
  void backward() const { fftw_execute(backward_.get()); }

 private:
  using Plan = std::unique_ptr<fftw_plan_s, void (*)(fftw_plan)>;
  Plan forward_{nullptr, fftw_destroy_plan};
  Plan backward_{nullptr, fftw_destroy_plan};
};

// The flow's arrays are on the GPUs for as long as this lives.
class ResidentFlow {
 public:
  explicit ResidentFlow(Flow& flow)
      : real_(3, static_cast<std::ptrdiff_t>(flow.n)),
        half_{real_[0], real_[0], real_[0] / 2 + 1},
        pressure_data_(flow.modes),
        k2_data_(flow.modes),
        u_(Resident::vector_field(flow.u.data(), 3, half_)),
        change_(Resident::vector_field(flow.change.data(), 3, half_)),
        spectra_(Resident::vector_field(flow.spectra.data(), 6, half_)),
        fields_(Resident::vector_field(flow.fields.data(), 6, real_)),
        force_(Resident::vector_field(flow.force.data(), 3, real_)),
        pressure_(pressure_data_.data(), half_),
        k2_(k2_data_.data(), half_) {
    // The mean flow has no pressure. This keeps its zero from being divided by zero.
    k2_data_[0] = 1e-300;
    k2_.send();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      std::vector<std::ptrdiff_t> along_axis(3, 1);
      along_axis[axis] = half_[axis];
      k_.emplace_back(flow.k[axis].data(), along_axis);
      filter_.emplace_back(flow.filter[axis].data(), along_axis);
      fftlift::multiply_add(k2_, 1, k_.back(), k_.back(), 1, k2_);
    }
  }

  void step(const FlowPlans& plans) const {
    for (const Flow::Stage& stage : Flow::stages) {
      velocity_and_curl();
      plans.backward();
      for (int c = 0; c < 3; ++c) {
        fftlift::multiply(force_[c], fields_[(c + 1) % 3], fields_[3 + (c + 2) % 3]);
        fftlift::multiply_add(force_[c], -1, fields_[(c + 2) % 3], fields_[3 + (c + 1) % 3], 1,
                              force_[c]);
      }
      plans.forward();
      advance(stage);
    }
  }

  // Both are of the velocity's spectrum, and bring only a number back from the GPUs.
  [[nodiscard]] double norm() const { return fftlift::norm(u_); }
  [[nodiscard]] double largest_divergence() const {
    divergence(u_);
    return fftlift::max_abs(pressure_);
  }

 private:
  using Resident = fftlift::Resident;

  [[nodiscard]] const Resident& k(int axis) const { return k_[static_cast<std::size_t>(axis % 3)]; }

  // A c2r destroys its input, so it gets a copy of the velocity.
  void velocity_and_curl() const {
    const std::complex<double> i(0, 1);
    for (int c = 0; c < 3; ++c) {
      fftlift::axpby(spectra_[c], 1, u_[c], 0, u_[c]);
      fftlift::multiply(spectra_[3 + c], u_[(c + 2) % 3], k(c + 1));
      fftlift::multiply_add(spectra_[3 + c], -i, u_[(c + 1) % 3], k(c + 2), i, spectra_[3 + c]);
    }
  }

  void divergence(const Resident& field) const {
    fftlift::multiply(pressure_, field[0], k(0));
    for (int c = 1; c < 3; ++c) fftlift::multiply_add(pressure_, 1, field[c], k(c), 1, pressure_);
  }

  void advance(Flow::Stage stage) const {
    divergence(spectra_);
    fftlift::divide(pressure_, pressure_, k2_);
    for (int c = 0; c < 3; ++c) {
      fftlift::multiply_add(spectra_[c], -1, pressure_, k(c), 1, spectra_[c]);
      fftlift::multiply(spectra_[c], spectra_[c], filter_[0]);
      fftlift::multiply(spectra_[c], spectra_[c], filter_[1]);
      fftlift::multiply_add(change_[c], Flow::dt, spectra_[c], filter_[2], stage.keep, change_[c]);
    }
    fftlift::multiply_add(change_, -Flow::dt * Flow::viscosity, u_, k2_, 1, change_);
    fftlift::axpby(u_, 1, u_, stage.advance, change_);
  }

  std::vector<std::ptrdiff_t> real_;
  std::vector<std::ptrdiff_t> half_;
  Flow::Complex pressure_data_;
  Flow::Real k2_data_;
  Resident u_, change_, spectra_, fields_, force_, pressure_, k2_;
  std::vector<Resident> k_;
  std::vector<Resident> filter_;
};

// The same step in plain loops. `loop(count, body)` calls body(i) for each i.
template <class Plans, class Loop>
void plain_step(Flow& f, const Plans& plans, Loop loop) {
  const auto for_each_mode = [&](auto body) {
    loop(f.n * f.n, [&](std::size_t row) {
      const std::size_t x = row / f.n;
      const std::size_t y = row % f.n;
      for (std::size_t z = 0; z < f.columns; ++z) {
        body(row * f.columns + z, Vortex::Vector{f.k[0][x], f.k[1][y], f.k[2][z]},
             f.filter[0][x] * f.filter[1][y] * f.filter[2][z]);
      }
    });
  };
  for (const Flow::Stage& stage : Flow::stages) {
    for_each_mode([&](std::size_t m, Vortex::Vector k, double /*filter*/) {
      const auto u = [&](std::size_t c) { return f.u[c % 3 * f.modes + m]; };
      for (std::size_t c = 0; c < 3; ++c) {
        const std::complex<double> cross = u(c + 2) * k[(c + 1) % 3] - u(c + 1) * k[(c + 2) % 3];
        f.spectra[c * f.modes + m] = u(c);
        f.spectra[(3 + c) * f.modes + m] = {-cross.imag(), cross.real()};
      }
    });
    plans.backward();
    loop(f.points, [&](std::size_t i) {
      const auto u = [&](std::size_t c) { return f.fields[c % 3 * f.points + i]; };
      const auto curl = [&](std::size_t c) { return f.fields[(3 + c % 3) * f.points + i]; };
      for (std::size_t c = 0; c < 3; ++c)
        f.force[c * f.points + i] = u(c + 1) * curl(c + 2) - u(c + 2) * curl(c + 1);
    });
    plans.forward();
    for_each_mode([&](std::size_t m, Vortex::Vector k, double filter) {
      const auto force = [&](std::size_t c) { return f.spectra[c * f.modes + m]; };
      const double k2 = k[0] * k[0] + k[1] * k[1] + k[2] * k[2];
      const auto pressure =
          (force(0) * k[0] + force(1) * k[1] + force(2) * k[2]) / std::max(k2, 1.0);
      for (std::size_t c = 0, i = m; c < 3; ++c, i += f.modes) {
        f.change[i] = stage.keep * f.change[i] + Flow::dt * ((force(c) - pressure * k[c]) * filter -
                                                             Flow::viscosity * k2 * f.u[i]);
        f.u[i] += stage.advance * f.change[i];
      }
    });
  }
}
