#include "device/loader.h"

#include <dlfcn.h>

#include "device/cuda_search.h"

namespace fftlift {

std::unique_ptr<Backend> load_backend(const std::string& path) {
  void* plugin = path.empty() ? open_cuda_plugin() : dlopen(path.c_str(), RTLD_NOW);
  if (plugin == nullptr)
    throw DeviceError(DeviceError::Cause::lost,
                      std::string("the device plug-in does not load (") + dlerror() + ")");
  auto* open =
      reinterpret_cast<decltype(&fftlift_open_backend)>(dlsym(plugin, "fftlift_open_backend"));
  std::unique_ptr<Backend> backend(open == nullptr ? nullptr : open(backend_version));
  if (!backend)
    throw DeviceError(DeviceError::Cause::lost, (path.empty() ? "the CUDA plug-in" : path) +
                                                    " is not made for this version of fftlift");
  return backend;
}

}  // namespace fftlift
