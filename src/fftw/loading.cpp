#include "fftw/loading.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/text.h"
#include "fftw/functions.h"
#include "process/loader_lock.h"
#include "system/mappings.h"

namespace fftlift::fftw {
namespace {

namespace fs = std::filesystem;

const void* open_library(const std::string& file, int flags = 0) {
  const auto* library = static_cast<const link_map*>(dlopen(file.c_str(), RTLD_LAZY | flags));
  return library == nullptr ? nullptr : library->l_ld;
}

// The soname ends in .so.3, or in Cray's .so.mpi31.3.
const void* open_in(const fs::path& folder, const std::string& stem) {
  if (const void* library = open_library(folder / (stem + ".so.3"))) return library;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.filename().native().starts_with(stem + ".so.mpi") && file.extension() == ".3")
      return open_library(file);
  }
  return nullptr;
}

void add_folders(std::vector<std::string>& folders, std::string_view list,
                 const LoadedObject& owner) {
  std::error_code ignored;
  for (std::string_view folder : split(list, ":")) {
    std::string origin;
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
      if (!folder.starts_with(token)) continue;
      folder.remove_prefix(token.size());
      const fs::path file = owner.path().empty()
                                ? fs::read_symlink("/proc/thread-self/exe", ignored)
                                : fs::path(owner.path());
      origin = file.parent_path();
    }
    if (!origin.empty() || !folder.empty()) folders.push_back(origin.append(folder));
  }
}

}  // namespace

std::string file_stem(Precision precision) {
  return precision == Precision::f32 ? "libfftw3f" : "libfftw3";
}

std::vector<std::string> search_folders(const LoadedObject& linker,
                                        const LoadedObject& executable) {
  std::vector<std::string> folders;
  const auto run_paths = linker.texts(DT_RUNPATH);
  for (const LoadedObject* owner : {&linker, &executable}) {
    for (const std::string_view list : owner->texts(DT_RPATH)) {
      if (run_paths.empty()) add_folders(folders, list, *owner);
    }
  }
  const char* library_path = secure_getenv("LD_LIBRARY_PATH");
  add_folders(folders, library_path == nullptr ? "" : library_path, executable);
  for (const std::string_view list : run_paths) add_folders(folders, list, linker);
  return folders;
}

std::optional<bool> links_openmp_fftw(const std::vector<const LoadedObject*>& linkers,
                                      Precision precision) {
  const std::string mark = "fftlift_links_" + file_stem(precision) + "_";
  std::optional<bool> openmp;
  for (const LoadedObject* linker : linkers) {
    linker->for_each_import([&](const LoadedObject::Import& import) {
      if (import.name.starts_with(mark))
        openmp = openmp.value_or(false) || import.name.ends_with("_omp");
    });
  }
  return openmp;
}

const void* load_core(Precision precision, const std::vector<std::string>& folders) {
  const std::string stem = file_stem(precision);
  for (const std::string& folder : folders) {
    if (const void* library = open_in(folder, stem)) return library;
  }
  const void* library = open_library(stem + ".so.3");
  // Outside the loader's path: the FFTW of the build, or the one beside a portable fftlift.
  const fs::path built_against = FFTLIFT_FFTW_FOLDER;
  return library != nullptr
             ? library
             : open_in(built_against.empty() ? library_folder() : built_against, stem);
}

const void* load_threads(Precision precision, const std::string& core_path, bool openmp) {
  for (const bool is_openmp : {openmp, !openmp}) {
    const std::string stem = file_stem(precision) + (is_openmp ? "_omp" : "_threads");
    if (const void* library = open_in(fs::path(core_path).parent_path(), stem)) return library;
  }
  return open_library(file_stem(precision) + "_threads.so.3");
}

const void* keep_loaded(const std::string& path) {
  return is_loader_busy_elsewhere() ? nullptr : open_library(path, RTLD_NOLOAD);
}

const void* keep_next_definition(const std::string& symbol) {
  if (is_loader_busy_elsewhere()) return nullptr;
  const void* address = dlsym(RTLD_NEXT, symbol.c_str());
  Dl_info library{};
  return address != nullptr && dladdr(address, &library) != 0 ? keep_loaded(library.dli_fname)
                                                              : nullptr;
}

}  // namespace fftlift::fftw
