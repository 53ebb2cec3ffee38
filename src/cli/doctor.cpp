#include <dlfcn.h>
#include <fftw3.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

#include "cli/commands.h"
#include "cli/libraries.h"
#include "cli/link_probe.h"
#include "cli/test_arrays.h"
#include "core/notation.h"
#include "core/text.h"
#include "device/cuda_search.h"
#include "device/loader.h"
#include "engine/engine.h"
#include "fftw/client.h"
#include "process/resource_limits.h"
#include "system/profile_file.h"

namespace fftlift::cli {
namespace {

struct Check {
  const char* name;
  std::function<std::string()> run;  // what it found; throws what is wrong
  const char* remedy;
  bool is_needed = true;
};

std::string find_fftw() {
  const fftw::Client real = fftw::Client::real();
  for (const Precision precision : {Precision::f32, Precision::f64}) {
    if (real.find(precision, "execute") == nullptr)
      throw std::runtime_error("libfftw3.so.3 or libfftw3f.so.3 is missing");
  }
  Dl_info library{};
  dladdr(real.find(Precision::f64, "execute"), &library);
  const auto* version = static_cast<const char*>(real.find(Precision::f64, "version"));
  return fmt::format("{} in {}", version == nullptr ? "FFTW" : version, library.dli_fname);
}

std::string find_driver() {
  const int version = cuda_driver_version();
  return fmt::format("for CUDA up to {}.{}", version / 1000, version % 1000 / 10);
}

std::string find_plugin(const Options& options) {
  load_backend(options.backend);
  if (!options.backend.empty()) return options.backend;
  return fmt::format("{}, with {}", cuda_file("fftlift_open_backend").filename().string(),
                     cuda_file("cufftCreate").string());
}

std::string list_gpus(LinkProbe& probe) {
  std::vector<std::string> gpus;
  for (const DeviceInfo& gpu : probe.backend().devices()) {
    gpus.push_back(fmt::format("{}: {} ({})", gpus.size(), gpu.name, to_text(gpu.memory)));
  }
  return fmt::format("{}", fmt::join(gpus, ", "));
}

std::string try_plan(LinkProbe& probe) {
  static_cast<void>(probe.backend().make_fft(probe.device(), {.lengths = {1024}}));
  return "makes plans";
}

std::string time_link(LinkProbe& probe) {
  const Bandwidth one_way = 512_MiB / probe.round_trip(256_MiB, 256_MiB);
  const Bandwidth both = 512_MiB / probe.both_ways(256_MiB, 256_MiB);
  std::string found = fmt::format("{:.1f} GB/s one way, {:.1f} GB/s both ways together",
                                  one_way.bytes_per_second / 1e9, both.bytes_per_second / 1e9);
  if (one_way < std::max(probe.info().link * 0.4, Bandwidth{2e9}))
    throw std::runtime_error("only " + found);
  return found;
}

std::string try_guard() {
  const Pages pages(1_MiB);
  static const PageWatch::Listener ignore = [] {};
  PageWatch& watch = PageWatch::get();
  const auto token = watch.watch(pages.range(), ignore);
  if (!token || !watch.is_intact(token))
    throw std::runtime_error("the kernel cannot watch anonymous memory");
  return "works, so the GPU can copy reused arrays directly";
}

std::string try_transform(const Options& options) {
  const Problem problem = parse_problem("r2c:96x80x64");
  const TestArrays reference(problem);
  const TestArrays lifted(problem);
  if (const auto plan = fftw::Client::real().plan(problem, reference.arrays(), FFTW_ESTIMATE)) {
    plan->execute(reference.arrays());
  }
  Engine engine(options, load_profile());
  const Call call = bind(problem, lifted.arrays());
  engine.execute(call);
  const double error = lifted.error_against(reference);
  std::string found = fmt::format("{} differs from FFTW by {:.1e}", to_text(problem), error);
  if (!(error < 1e-14)) throw std::runtime_error(found);
  return found;
}

}  // namespace

int doctor() {
  const Options options = options_from_environment();
  std::optional<LinkProbe> probe;
  const auto on_gpu = [&](std::string (*check)(LinkProbe&)) {
    return [&probe, &options, check] { return check(probe ? *probe : probe.emplace(options)); };
  };
  const std::vector<Check> checks{
      {"FFTW", find_fftw,
       "load or install FFTW (apt install libfftw3-dev, or conda install fftw), or add its folder "
       "to LD_LIBRARY_PATH"},
      {"pinning", try_guard,
       "allow the userfaultfd system call (Linux 5.11 or later; in Docker, by the seccomp "
       "profile). Until then arrays are copied, which is slower",
       false},
      {"limits",
       [&]() -> std::string {
         if (const auto why = why_limits_forbid_cuda(options.mode == Mode::gpu))
           throw std::runtime_error(*why);
         return "leave room for CUDA";
       },
       "raise the limit, in the shell or in the job's request"},
      {"driver",
       [&] { return options.backend.empty() ? find_driver() : "not needed by this plug-in"; },
       "install NVIDIA's driver, or run on a node that has a GPU (docker run --gpus all)"},
      {"plug-in", [&] { return find_plugin(options); },
       "load the CUDA module, set CUDA_HOME, or install libcufft with conda. If the plug-in itself "
       "is missing, build fftlift where nvcc is found"},
      {"GPUs", on_gpu(list_gpus),
       "check nvidia-smi, CUDA_VISIBLE_DEVICES and FFTLIFT_DEVICES. A V100 needs CUDA 12"},
      {"cuFFT", on_gpu(try_plan),
       "use a CUDA toolkit that supports this GPU, and free some of its memory"},
      {"link", on_gpu(time_link),
       "check the slot's generation and width in nvidia-smi -q, and for other jobs on the card",
       false},
      {"transform", [&] { return try_transform(options); },
       "set FFTLIFT_MODE=fftw on this machine, and report this output"}};

  bool failed = false;
  for (const Check& check : checks) {
    if (failed && check.name != std::string_view("pinning")) {
      fmt::print("skip  {}\n", check.name);
      continue;
    }
    try {
      fmt::print("ok    {:<14} {}\n", check.name, check.run());
    } catch (const std::exception& error) {
      fmt::print("{}  {:<14} {}\n      {:<14} remedy: {}\n", check.is_needed ? "FAIL" : "warn",
                 check.name, error.what(), "", check.remedy);
      failed = failed || check.is_needed;
    }
  }
  fmt::print("{}\n", failed ? "Programs will run, but on FFTW alone."
                            : "Large transforms will run on the GPU.");
  return failed ? 1 : 0;
}

}  // namespace fftlift::cli
