// solvers: fftlift against programs written for the GPU by hand, and against the same loops
// on cuFFTW and FFTW.
#include <cufftXt.h>
#include <dlfcn.h>

#include <cstring>
#include <thread>

#include "../../examples/navier_stokes.hpp"
#include "../../examples/wave.hpp"

namespace {

template <class Work>
double median_ms(int runs, Work work) {
  std::vector<double> times;
  for (int run = 0; run <= runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    cudaDeviceSynchronize();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (run > 0) times.push_back(time.count());
  }
  if (cudaGetLastError() != cudaSuccess) throw std::runtime_error("CUDA failed");
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void check(cufftResult result) {
  if (result != CUFFT_SUCCESS) throw std::runtime_error("cuFFT failed");
}

template <class Element>
std::shared_ptr<Element> on_device(const Element* host, std::size_t count) {
  Element* data = nullptr;
  cudaMalloc(&data, count * sizeof(Element));
  cudaMemcpy(data, host, count * sizeof(Element), cudaMemcpyDefault);
  return {data, cudaFree};
}

// Wavenumbers are computed, not read, and the pressure is updated once.
__global__ void differentiate(const double2* spectrum, double2* derivative, unsigned n, int axis,
                              double factor) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned row = i / (n / 2 + 1);
  if (row >= n * n) return;
  const unsigned index = axis == 0 ? row / n : axis == 1 ? row % n : i % (n / 2 + 1);
  const double k = min(index, n - index);
  derivative[i] = {spectrum[i].x * k * k * factor, spectrum[i].y * k * k * factor};
}

__global__ void accelerate(double* v, const double* work, std::size_t count) {
  const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) v[i] += Wave::dt * work[i];
}

__global__ void advance(double* p, const double* x, const double* y, const double* z,
                        std::size_t count) {
  const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) p[i] += Wave::dt * (x[i] + y[i] + z[i]);
}

double wave_by_hand(Wave& w) {
  const int n = static_cast<int>(w.n);
  const std::size_t count = w.p.size();
  const auto real = [&](const Wave::Real& host) { return on_device(host.data(), count); };
  const auto complex = [&] {
    return on_device(reinterpret_cast<double2*>(w.spectrum.data()), w.spectrum.size());
  };
  const std::array v{real(w.v[0]), real(w.v[1]), real(w.v[2])};
  const auto p = real(w.p), work = real(w.work);
  const auto spectrum = complex(), derivative = complex();
  cufftHandle forward = 0, backward = 0;
  check(cufftPlan3d(&forward, n, n, n, CUFFT_D2Z));
  check(cufftPlan3d(&backward, n, n, n, CUFFT_Z2D));
  return median_ms(9, [&] {
    check(cufftExecD2Z(forward, p.get(), spectrum.get()));
    for (int axis = 0; axis < 3; ++axis) {
      const double factor = -std::pow(Wave::speed(axis) * 2 * M_PI / n, 2) / count;
      differentiate<<<w.spectrum.size() / 256 + 1, 256>>>(spectrum.get(), derivative.get(), n, axis,
                                                          factor);
      check(cufftExecZ2D(backward, derivative.get(), work.get()));
      accelerate<<<count / 256 + 1, 256>>>(v[axis].get(), work.get(), count);
    }
    advance<<<count / 256 + 1, 256>>>(p.get(), v[0].get(), v[1].get(), v[2].get(), count);
  });
}

// A solver's two plans in another library, whose symbols fftlift must not take over.
class OtherPlans {
 public:
  struct Batch {
    int count;
    double* real;
    std::complex<double>* half;
  };

  // Planning overwrites the arrays.
  OtherPlans(int n, Batch forward, Batch backward, const char* file, int threads)
      : library_(dlopen(file, RTLD_NOW | RTLD_DEEPBIND)) {
    if (library_ == nullptr) throw std::runtime_error(dlerror());
    if (threads > 1) {
      find(fftw_init_threads, "fftw_init_threads")();
      find(fftw_plan_with_nthreads, "fftw_plan_with_nthreads")(threads);
      find(fftw_set_timelimit, "fftw_set_timelimit")(3);
    }
    const std::array lengths{n, n, n};
    const int points = n * n * n, modes = n * n * (n / 2 + 1);
    forward_ = find(fftw_plan_many_dft_r2c, "fftw_plan_many_dft_r2c")(
        3, lengths.data(), forward.count, forward.real, nullptr, 1, points,
        reinterpret_cast<fftw_complex*>(forward.half), nullptr, 1, modes, FFTW_MEASURE);
    backward_ = find(fftw_plan_many_dft_c2r, "fftw_plan_many_dft_c2r")(
        3, lengths.data(), backward.count, reinterpret_cast<fftw_complex*>(backward.half), nullptr,
        1, modes, backward.real, nullptr, 1, points, FFTW_MEASURE);
  }

  void forward() const { find(fftw_execute, "fftw_execute")(forward_); }
  void backward() const { find(fftw_execute, "fftw_execute")(backward_); }

 private:
  template <class Function>
  Function* find(Function* /*like*/, const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

  void* library_;
  fftw_plan forward_;
  fftw_plan backward_;
};

const int cores = static_cast<int>(std::thread::hardware_concurrency());
constexpr const char* threaded_fftw = "libfftw3_threads.so.3";

template <class Solver>
double ms_on_host(Solver& solver, const OtherPlans& plans, int runs) {
  return median_ms(runs, [&] {
    plain_step(solver, plans, [](std::size_t count, auto body) {
      std::vector<std::thread> threads;
      for (int core = 0; core < cores; ++core) {
        threads.emplace_back([=] {
          for (std::size_t i = count * core / cores, end = count * (core + 1) / cores; i < end; ++i)
            body(i);
        });
      }
      for (std::thread& thread : threads) thread.join();
    });
  });
}

double wave_on_host(Wave& w, const char* file, int threads) {
  const Wave::Real p = w.p;
  const OtherPlans plans(static_cast<int>(w.n), {1, w.p.data(), w.spectrum.data()},
                         {1, w.work.data(), w.derivative.data()}, file, threads);
  w.p = p;
  return ms_on_host(w, plans, 1);
}

// Pointwise calls may wait for the next step, so each timed step has the last one's in place of its
// own.
void time_flow(int side) {
  Flow flow(side);
  const OtherPlans others(side, {3, flow.force.data(), flow.spectra.data()},
                          {6, flow.fields.data(), flow.spectra.data()}, threaded_fftw, cores);
  flow.start_with_vortex(others, 1);
  std::printf("Navier-Stokes %d^3, one step, ms:\n", side);
  std::printf("  FFTW on %d threads %.1f\n", cores, ms_on_host(flow, others, 3));
  const FlowPlans plans(flow);
  const ResidentFlow resident(flow);
  std::printf("  resident %.2f\n", median_ms(9, [&] { resident.step(plans); }));
  std::printf("  its transforms alone %.2f\n", median_ms(9, [&] {
                for (std::size_t stage = 0; stage < Flow::stages.size(); ++stage)
                  plans.backward(), plans.forward();
              }));
  std::printf("  the velocity's norm %.3f\n",
              median_ms(9, [&] { static_cast<void>(resident.norm()); }));
}

void time_wave(int side, bool has_peers) {
  Wave wave(side);
  std::printf("wave %d^3, one step, ms:\n", side);
  if (has_peers) {
    std::printf("  FFTW on %d threads %.0f\n", cores, wave_on_host(wave, threaded_fftw, cores));
    std::printf("  cuFFTW %.0f\n", wave_on_host(wave, FFTLIFT_CUFFTW, 1));
  }
  std::printf("  by hand %.2f\n", wave_by_hand(wave));
  const WavePlans plans(wave);
  const ResidentWave resident(wave);
  std::printf("  resident %.2f\n", median_ms(9, [&] { resident.step(plans); }));
}

// Single calls, against a copy within the GPU's memory.
template <class Element>
void time_calls(const char* name, std::ptrdiff_t n) {
  std::vector<Element> x(n * n * n, 0.5), y = x, row(n, 0.5);
  const std::size_t bytes = x.size() * sizeof(Element);
  const auto from = on_device(x.data(), x.size()), to = on_device(x.data(), x.size());
  const fftlift::Resident rx(x.data(), {n, n, n}), ry(y.data(), {n, n, n}),
      column(row.data(), {n, 1});
  std::printf("%s %td^3, GB/s:", name, n);
  const auto rate = [&](const char* call, int arrays, auto work) {
    // Asking for the shards launches a call that is being held back.
    const double ms = median_ms(9, [&] { work(), static_cast<void>(ry.shards()); });
    std::printf(" %s %.0f", call, arrays * bytes / ms / 1e6);
  };
  rate("copy", 2, [&] { cudaMemcpy(to.get(), from.get(), bytes, cudaMemcpyDefault); });
  rate("axpby", 3, [&] { fftlift::axpby(ry, 0.5, rx, 0.25, ry); });
  rate("broadcast", 2, [&] { fftlift::multiply(ry, rx, column); });
  rate("divide", 3, [&] { fftlift::divide(ry, ry, rx); });
  rate("dot", 2, [&] { fftlift::dot(rx, ry); });
  rate("max_abs", 1, [&] { fftlift::max_abs(rx); });
  std::puts("");
}

void time_cufftxt_memcpy(int n) {
  std::vector<std::complex<double>> in(std::size_t{1} * n * n * n, 1);
  std::vector<std::complex<double>> out = in;
  std::array<int, 2> gpus{0, 0};
  std::array<std::size_t, 2> work{};
  cufftHandle plan = 0;
  cudaLibXtDesc* data = nullptr;
  check(cufftCreate(&plan));
  check(cufftXtSetGPUs(plan, 2, gpus.data()));
  check(cufftMakePlan3d(plan, n, n, n, CUFFT_Z2Z, work.data()));
  check(cufftXtMalloc(plan, &data, CUFFT_XT_FORMAT_INPLACE));
  std::printf("c2c %d^3 by cufftXt and cufftXtMemcpy on GPUs 0,0: %.1f ms\n", n, median_ms(5, [&] {
                data->subFormat = CUFFT_XT_FORMAT_INPLACE;
                check(cufftXtMemcpy(plan, data, in.data(), CUFFT_COPY_HOST_TO_DEVICE));
                check(cufftXtExecDescriptorZ2Z(plan, data, data, CUFFT_FORWARD));
                check(cufftXtMemcpy(plan, out.data(), data, CUFFT_COPY_DEVICE_TO_HOST));
              }));
  cufftXtFree(data);
}

}  // namespace

int main() try {
  time_cufftxt_memcpy(256);
  time_calls<float>("real floats", 500);
  time_calls<double>("real doubles", 400);
  time_calls<std::complex<float>>("complex floats", 400);
  time_calls<std::complex<double>>("complex doubles", 320);
  for (const int side : {512, 360, 96}) time_wave(side, side == 512);
  for (const int side : {256, 180, 64}) time_flow(side);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
