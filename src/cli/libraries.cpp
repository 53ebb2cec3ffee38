#include "cli/libraries.h"

#include <dlfcn.h>

#include <map>
#include <stdexcept>

#include "device/cuda_search.h"
#include "fftw/search.h"

namespace fftlift::cli {

fftw::Client open_libraries(const std::vector<std::string>& files) {
  std::vector<void*> libraries;
  for (const std::string& file : files) {
    libraries.push_back(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL));
    if (libraries.back() == nullptr) throw std::runtime_error(dlerror());
  }
  return fftw::Client([libraries](Precision precision, const std::string& name) -> void* {
    for (void* library : libraries) {
      if (void* address = dlsym(library, fftw::symbol_of(precision, name).c_str())) return address;
    }
    return nullptr;
  });
}

std::filesystem::path cuda_file(const char* symbol) {
  Dl_info library{};
  return dladdr(dlsym(open_cuda_plugin(), symbol), &library) != 0 ? library.dli_fname : "";
}

fftw::Client with_cached_lookups(fftw::Client library) {
  std::map<std::pair<Precision, std::string>, void*> known;
  return fftw::Client(
      [library = std::move(library), known](Precision precision, const std::string& name) mutable {
        void*& address = known[{precision, name}];
        if (address == nullptr) address = library.find(precision, name);
        return address;
      });
}

}  // namespace fftlift::cli
