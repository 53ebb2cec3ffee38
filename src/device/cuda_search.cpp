#include "device/cuda_search.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdlib>
#include <ranges>

#include "core/text.h"
#include "device/backend.h"
#include "system/mappings.h"

namespace fftlift {
namespace {

namespace fs = std::filesystem;

struct Release {
  int cuda;
  const char* cufft;
  fs::path plugin;
};

[[noreturn]] void fail(const std::string& why) { throw DeviceError(DeviceError::Cause::lost, why); }

bool is_there(const fs::path& file) {
  std::error_code ignored;
  return fs::exists(file, ignored);
}

std::vector<fs::path> folders_in(const char* variable) {
  const char* value = secure_getenv(variable);
  std::vector<fs::path> folders;
  for (const std::string_view folder : split(value == nullptr ? "" : value, ":")) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

// The folders of Python's packages in which NVIDIA's wheels may be.
std::vector<fs::path> package_folders(const fs::path& library) {
  std::vector<fs::path> found;
  const fs::path own = library.parent_path().parent_path();
  if (own.filename().native().ends_with("-packages")) found.push_back(own);
  std::vector<fs::path> prefixes = folders_in("VIRTUAL_ENV");
  prefixes.append_range(folders_in("CONDA_PREFIX"));
  for (const fs::path& home : folders_in("HOME")) prefixes.push_back(home / ".local");
  for (const fs::path& prefix : prefixes) {
    std::error_code ignored;
    for (const fs::path& folder : fs::directory_iterator(prefix / "lib", ignored)) {
      if (folder.filename().native().starts_with("python3"))
        found.push_back(folder / "site-packages");
    }
  }
  return found;
}

// What the user has named, as a module does.
std::vector<fs::path> named_folders() {
  std::vector<fs::path> folders = folders_in("LD_LIBRARY_PATH");
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    for (const fs::path& toolkit : folders_in(variable))
      folders.append_range(std::array{toolkit / "lib64", toolkit / "lib"});
  }
  return folders;
}

// An empty path leaves it to the dynamic loader, which knows the build's toolkit and the system's.
std::vector<fs::path> loaders_folders() { return {fs::path()}; }

std::vector<fs::path> other_folders() {
  std::vector<fs::path> folders{library_folder()};
  for (const fs::path& prefix : folders_in("CONDA_PREFIX")) folders.push_back(prefix / "lib");
  for (const fs::path& packages : package_folders(folders.front()))
    folders.append_range(std::array{packages / "nvidia/cufft/lib", packages / "nvidia/cu13/lib"});
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

// Null if it does not load. `problem` then says why, unless this folder just has no such cuFFT.
void* try_plugin(const Release& release, const fs::path& folder, std::string& problem) {
  if (!folder.empty() && !is_there(folder / release.cufft)) return nullptr;
  // A cuFFT that the program has loaded is used in any case, so no second one is.
  const bool has_cufft = folder.empty() ||
                         dlopen(release.cufft, RTLD_LAZY | RTLD_NOLOAD) != nullptr ||
                         dlopen((folder / release.cufft).c_str(), RTLD_NOW) != nullptr;
  if (void* plugin = has_cufft ? dlopen(release.plugin.c_str(), RTLD_NOW) : nullptr) return plugin;
  const std::string error = dlerror();
  if (problem.empty() && !error.starts_with(release.cufft)) problem = error;
  return nullptr;
}

std::vector<Release> releases_for_driver() {
  const fs::path own = library_folder();
  // Where a folder has both, 12 is taken, as it also runs on the V100.
  std::vector<Release> fitting{{12, "libcufft.so.11", own / "libfftlift_cuda12.so"},
                               {13, "libcufft.so.12", own / "libfftlift_cuda13.so"}};
  std::erase_if(fitting, [](const Release& release) { return !is_there(release.plugin); });
  if (fitting.empty()) fail("the CUDA plug-in is missing from " + own.string());
  const int oldest = fitting.front().cuda;
  const int driver = cuda_driver_version() / 1000;
  std::erase_if(fitting, [&](const Release& release) { return release.cuda > driver; });
  if (fitting.empty()) {
    fail(fmt::format("the NVIDIA driver is for CUDA {}, and this build of fftlift needs {}", driver,
                     oldest));
  }
  return fitting;
}

}  // namespace

int cuda_driver_version() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) {
    const std::string error = dlerror();
    fail(error.starts_with("libcuda.so") ? "no NVIDIA driver is installed (libcuda.so.1 is missing)"
                                         : "the NVIDIA driver does not load (" + error + ")");
  }
  int version = 0;
  auto* ask = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  if (ask == nullptr || ask(&version) != 0)
    fail("libcuda.so.1 is not a driver; the toolkit's stubs folder may be on LD_LIBRARY_PATH");
  return version;
}

void* open_cuda_plugin() {
  const std::vector<Release> fitting = releases_for_driver();
  std::string problem;
  for (const auto folders : {named_folders, loaders_folders, other_folders}) {
    for (const fs::path& folder : folders()) {
      for (const Release& release : fitting) {
        if (void* plugin = try_plugin(release, folder, problem)) return plugin;
      }
    }
  }
  if (!problem.empty()) fail("the CUDA plug-in does not load (" + problem + ")");
  const auto names = fitting | std::views::transform([](const Release& release) {
                       return fmt::format("{} from CUDA {}", release.cufft, release.cuda);
                     });
  fail(fmt::format("cuFFT was not found: this driver needs {}", fmt::join(names, " or ")));
}

}  // namespace fftlift
