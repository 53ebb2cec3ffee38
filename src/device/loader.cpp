#include "device/loader.h"

#include <dlfcn.h>

#include "system/mappings.h"

namespace fftlift {
namespace {

[[noreturn]] void fail(const std::string& why) { throw DeviceError(DeviceError::Cause::lost, why); }

}  // namespace

std::unique_ptr<Backend> load_backend(const std::string& path) {
  const std::string file = path.empty() ? (library_folder() / "libfftlift_cuda.so").string() : path;
  if (path.empty() && !std::filesystem::exists(file)) {
    fail("the CUDA plug-in is missing (" + file + ")");
  }
  // Never closed: CUDA does not survive being unloaded.
  void* plugin = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) {
    const std::string error = dlerror();
    fail(error.starts_with("libcuda.so") ? "no NVIDIA driver is installed (libcuda.so.1 is missing)"
                                         : "the device plug-in does not load (" + error + ")");
  }
  auto* open =
      reinterpret_cast<decltype(&fftlift_open_backend)>(dlsym(plugin, "fftlift_open_backend"));
  std::unique_ptr<Backend> backend(open == nullptr ? nullptr : open(backend_version));
  if (!backend) fail(file + " is not a device plug-in for this version of fftlift");
  return backend;
}

}  // namespace fftlift
