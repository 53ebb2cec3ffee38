#include "fftw/real.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "core/log.h"

// Nothing here takes a lock: a library's constructor may call FFTW with the loader's lock held.
namespace fftlift::fftw {
namespace {

constexpr int loaded_only = RTLD_LAZY | RTLD_NOLOAD;

std::string path_of(const void* address) {
  Dl_info object{};
  return dladdr(address, &object) != 0 && object.dli_fname != nullptr ? object.dli_fname : "";
}

// A process may hold several copies of fftlift, such as one linked and one preloaded.
void* foreign_symbol(void* library, const char* name) {
  void* address = library == nullptr ? nullptr : dlsym(library, name);
  if (address == nullptr) return nullptr;
  const std::string path = path_of(address);
  // This reference is never dropped, so the library cannot be unloaded under us.
  void* owner = dlopen(path.c_str(), loaded_only);
  const void* marker = owner == nullptr ? nullptr : dlsym(owner, "fftlift_version");
  return marker != nullptr && path_of(marker) == path ? nullptr : address;
}

// RTLD_NEXT does not see what came in with a Python module or another plug-in.
void* search_loaded(const char* name, const std::string& soname) {
  if (void* address = foreign_symbol(RTLD_NEXT, name)) return address;
  std::vector<std::string> paths{soname};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    void* library = path.empty() ? nullptr : dlopen(path.c_str(), loaded_only);
    void* address = foreign_symbol(library, name);
    if (library != nullptr) dlclose(library);
    if (address != nullptr) return address;
  }
  return nullptr;
}

void* load_symbol(const std::string& file, const char* name) {
  return foreign_symbol(dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL), name);
}

std::string stem_of(Precision precision) {
  return precision == Precision::f32 ? "libfftw3f" : "libfftw3";
}

// Chosen once for each precision, since plans cannot pass from one FFTW to another.
std::string core_path(Precision precision) {
  static constinit std::array<std::atomic<void*>, 2> anchors{};
  std::atomic<void*>& anchor = anchors[static_cast<std::size_t>(precision)];
  if (anchor == nullptr) {
    const char* name = precision == Precision::f32 ? "fftwf_execute" : "fftw_execute";
    const std::string soname = stem_of(precision) + ".so.3";
    void* found = search_loaded(name, soname);
    if (found == nullptr) found = load_symbol(soname, name);
    // The FFTW that fftlift was built against, which may be outside the loader's path.
    if (found == nullptr) found = load_symbol(FFTLIFT_FFTW_FOLDER "/" + soname, name);
    void* unset = nullptr;
    anchor.compare_exchange_strong(unset, found);
  }
  return path_of(anchor);
}

// A function that only some FFTWs have, and that must not come from another one.
template <class Function>
Function* in_core_or(Function* otherwise, Precision precision, const char* name,
                     std::array<std::atomic<void*>, 2>& known) {
  std::atomic<void*>& address = known[static_cast<std::size_t>(precision)];
  if (address == nullptr) {
    void* found = load_symbol(core_path(precision), name);
    dlerror();
    address = found != nullptr ? found : reinterpret_cast<void*>(otherwise);
  }
  return reinterpret_cast<Function*>(address.load());
}

}  // namespace

void* find_symbol(Precision precision, const char* name) {
  const std::string core = core_path(precision);
  void* address = nullptr;
  if (!core.empty()) {
    const std::string threads = stem_of(precision) + "_threads.so.3";
    address = load_symbol(core, name);
    if (address == nullptr) address = search_loaded(name, threads);
    if (address == nullptr)
      address = load_symbol(core.substr(0, core.rfind('/') + 1) + threads, name);
    if (address == nullptr) address = load_symbol(threads, name);
  }
  dlerror();  // our misses are not the program's errors
  return address;
}

int mkl_threads(Precision precision) {
  static constinit std::array<std::atomic<void*>, 2> known{};
  return in_core_or(
      +[] { return 0; }, precision, "MKL_Get_Max_Threads", known)();
}

std::string plan_text(Precision precision, const void* plan) {
  static constinit std::array<std::atomic<void*>, 2> known{};
  const auto print = in_core_or(
      +[](const void* /*plan*/) -> char* { return nullptr; }, precision,
      precision == Precision::f32 ? "fftwf_sprint_plan" : "fftw_sprint_plan", known);
  const std::unique_ptr<char, decltype(&std::free)> text(print(plan), std::free);
  return text ? text.get() : "";
}

bool has_own_threads(Precision precision) {
  static constinit std::array<std::atomic<std::int8_t>, 2> known{-1, -1};
  std::atomic<std::int8_t>& answer = known[static_cast<std::size_t>(precision)];
  if (answer < 0) {
    const void* start = find_symbol(
        precision, precision == Precision::f32 ? "fftwf_init_threads" : "fftw_init_threads");
    answer = path_of(start).find(stem_of(precision) + "_threads") != std::string::npos ? 1 : 0;
  }
  return answer == 1;
}

void* Symbol::resolve() {
  void* address = find_symbol(precision_, name_);
  if (address == nullptr) {
    stop_process("cannot find " + std::string(name_) +
                 ": fftlift needs FFTW 3's shared libraries (" + stem_of(precision_) +
                 ".so.3), installed or on LD_LIBRARY_PATH");
  }
  address_.store(address, std::memory_order_release);
  return address;
}

}  // namespace fftlift::fftw
