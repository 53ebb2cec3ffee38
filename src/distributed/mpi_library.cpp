#include "distributed/mpi_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "process/objects.h"
#include "system/mappings.h"

namespace fftlift::distributed {
namespace {

struct Found {
  std::string path;
  const char* abi = nullptr;
};

// Intel's, Cray's and MVAPICH have MPICH's ABI, and keep its version under their own names.
Found find_mpi() {
  Found found;
  with_objects_fixed([&](LoadCounts /*counts*/) {
    std::optional<LoadedObject> mpi;
    for_each_object([&](const LoadedObject& object) {
      if (!mpi && object.find("PMPI_Comm_dup") != nullptr) mpi = object;
    });
    if (!mpi) return;
    found.path = mpi->path();
    if (mpi->soname().ends_with(".so.12")) found.abi = "mpich";
    if (mpi->find("ompi_mpi_comm_world") != nullptr) found.abi = "openmpi";
  });
  return found;
}

MpiLibrary load() {
  const auto [path, abi] = find_mpi();
  if (abi == nullptr) {
    return {.why_none =
                fmt::format("the program's MPI ({}) is neither Open MPI nor compatible with MPICH",
                            path.empty() ? "linked statically" : path)};
  }
  const auto file = library_folder() / fmt::format("libfftlift_{}.so", abi);
  if (!std::filesystem::exists(file))
    return {.why_none = fmt::format("fftlift was built without the plug-in for this MPI ({})",
                                    file.string())};
  // The plug-in looks for MPI among the global libraries.
  dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* plugin = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr)
    return {.why_none = fmt::format("the MPI plug-in does not load ({})", dlerror())};
  auto* open = reinterpret_cast<decltype(&fftlift_open_mpi)>(dlsym(plugin, "fftlift_open_mpi"));
  if (Mpi* calls = open == nullptr ? nullptr : open(mpi_version)) return {calls};
  return {.why_none = file.string() + " is not an MPI plug-in for this version of fftlift"};
}

}  // namespace

const MpiLibrary& mpi_library() {
  static const auto* const library = new MpiLibrary(load());
  return *library;
}

}  // namespace fftlift::distributed
