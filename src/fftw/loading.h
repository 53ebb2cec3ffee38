// Loading FFTW's libraries for a program that has linked fftlift in their place. Each loader call
// here returns an address in the library, or null, and leaves it loaded for good.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/scalars.h"
#include "process/objects.h"

namespace fftlift::fftw {

// "libfftw3" or "libfftw3f".
std::string file_stem(Precision precision);

// Where the loader would have looked for a library that `linker` needs, before its usual folders.
std::vector<std::string> search_folders(const LoadedObject& linker, const LoadedObject& executable);
// Nothing unless the compat prefix has marked one of them as linked with _omp or _threads.
std::optional<bool> links_openmp_fftw(const std::vector<const LoadedObject*>& linkers,
                                      Precision precision);

const void* load_core(Precision precision, const std::vector<std::string>& folders);
// The other kind, if the core has only that beside it.
const void* load_threads(Precision precision, const std::string& core_path, bool openmp);

// These two do nothing while another thread keeps the loader busy.
const void* keep_loaded(const std::string& path);
const void* keep_next_definition(const std::string& symbol);

}  // namespace fftlift::fftw
