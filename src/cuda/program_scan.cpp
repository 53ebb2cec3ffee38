#include "cuda/program_scan.h"

#include <link.h>

#include <cstring>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "core/cuda_libraries.h"

namespace fftlift::cuda {
namespace {

struct Scan {
  std::mutex mutex;
  unsigned long long loads = 0;
  std::set<std::string> clean;
  bool found = false;
};

// This plug-in, and what it and the driver load.
bool is_ours(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libfftlift") || is_cuda_library(name);
}

bool links_cuda(const dl_phdr_info& object) {
  bool first = true;
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    const auto holds = [&](std::string_view text) {
      return memmem(reinterpret_cast<const void*>(object.dlpi_addr + segment.p_vaddr),
                    segment.p_filesz, text.data(), text.size()) != nullptr;
    };
    // The first segment names the imports. A CUDA runtime, even a static one, imports dlopen.
    if (first && (holds("libcuda.so") || holds("libcudart.so"))) return true;
    if (first && !holds("dlopen")) return false;
    if (!first && (segment.p_flags & PF_X) != 0) continue;
    if (holds("cudaErrorHostMemoryAlreadyRegistered")) return true;
    first = false;
  }
  return false;
}

}  // namespace

bool program_links_cuda() {
  static Scan& scan = *new Scan;
  const std::scoped_lock lock(scan.mutex);
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* seen) {
        *static_cast<unsigned long long*>(seen) = object->dlpi_adds;
        if (scan.found || object->dlpi_adds == scan.loads) return 1;
        const bool is_new = scan.clean.insert(object->dlpi_name).second;
        scan.found = is_new && !is_ours(object->dlpi_name) && links_cuda(*object);
        return 0;
      },
      &loads);
  scan.loads = loads;
  return scan.found;
}

}  // namespace fftlift::cuda
