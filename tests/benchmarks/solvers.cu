// solvers [SIDE]: fftlift against programs written for the GPU by hand, and against the same loops
// on cuFFTW and FFTW.
#include <cufftXt.h>
#include <dlfcn.h>

#include <cstring>
#include <thread>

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

// The wave's two plans in another library, whose symbols fftlift must not take over.
class OtherPlans {
 public:
  OtherPlans(Wave& w, const char* file, int threads)
      : library_(dlopen(file, RTLD_NOW | RTLD_DEEPBIND)) {
    if (library_ == nullptr) throw std::runtime_error(dlerror());
    if (threads > 1) {
      find(fftw_init_threads, "fftw_init_threads")();
      find(fftw_plan_with_nthreads, "fftw_plan_with_nthreads")(threads);
      find(fftw_set_timelimit, "fftw_set_timelimit")(3);
    }
    const int n = static_cast<int>(w.n);
    const Wave::Real p = w.p;
    forward_ = find(fftw_plan_dft_r2c_3d, "fftw_plan_dft_r2c_3d")(
        n, n, n, w.p.data(), Wave::data(w.spectrum), FFTW_MEASURE);
    backward_ = find(fftw_plan_dft_c2r_3d, "fftw_plan_dft_c2r_3d")(
        n, n, n, Wave::data(w.derivative), w.work.data(), FFTW_MEASURE);
    w.p = p;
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

double wave_on_host(Wave& w, const OtherPlans& plans) {
  return median_ms(1, [&] {
    plain_step(w, plans, [](std::size_t count, auto body) {
      const std::size_t cores = std::thread::hardware_concurrency();
      std::vector<std::thread> threads;
      for (std::size_t core = 0; core < cores; ++core) {
        threads.emplace_back([=] {
          for (std::size_t i = count * core / cores; i < count * (core + 1) / cores; ++i) body(i);
        });
      }
      for (std::thread& thread : threads) thread.join();
    });
  });
}

void time_wave(int side) {
  Wave wave(side);
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  std::printf("wave %d^3, one step, ms:\n", side);
  std::printf("  FFTW on %d threads %.0f\n", cores,
              wave_on_host(wave, OtherPlans(wave, "libfftw3_threads.so.3", cores)));
  std::printf("  cuFFTW %.0f\n", wave_on_host(wave, OtherPlans(wave, FFTLIFT_CUFFTW, 1)));
  std::printf("  by hand %.2f\n", wave_by_hand(wave));
  const WavePlans plans(wave);
  const ResidentWave resident(wave);
  std::printf("  resident %.2f\n", median_ms(9, [&] { resident.step(plans); }));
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

int main(int argc, char** argv) try {
  time_cufftxt_memcpy(256);
  time_wave(argc > 1 ? std::atoi(argv[1]) : 512);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
