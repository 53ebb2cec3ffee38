#include "fftw/registry.h"

namespace fftlift::fftw {
namespace {

// Entries are only ever added, in one step, so a fork or a signal finds the list whole.
struct Entry {
  Library library;
  const Entry* next;
};

std::atomic<const Entry*> entries{nullptr};

Instance& new_instance(Precision precision, const std::vector<const LoadedObject*>& core) {
  auto& instance = *new Instance;
  if (core[0]->find(core_marker(precision)) != nullptr) {
    instance.vendor = Vendor::fftw;
  } else if (const LoadedObject* mkl = first_defining(core, "MKL_Get_Max_Threads")) {
    instance.vendor = Vendor::mkl;
    instance.mkl_threads = reinterpret_cast<int (*)()>(mkl->find("MKL_Get_Max_Threads"));
  }
  return instance;
}

}  // namespace

std::string core_marker(Precision precision) { return symbol_of(precision, "mkapiplan"); }

const Library& register_library(Precision precision, const std::vector<const LoadedObject*>& scope,
                                const std::vector<const LoadedObject*>& core) {
  decltype(Library::functions) functions{};
  std::ranges::transform(function_names, functions.begin(), [&](std::string_view name) {
    const std::string symbol = symbol_of(precision, name);
    const LoadedObject* owner = first_defining(scope, symbol);
    return owner == nullptr ? nullptr : owner->find(symbol);
  });
  constexpr Function execute = function_named("execute");
  Instance* instance = nullptr;
  for (const Entry* entry = entries; entry != nullptr; entry = entry->next) {
    if (entry->library.functions == functions) return entry->library;
    if (entry->library.find(execute) == functions[index_of(execute)])
      instance = &entry->library.instance;
  }
  const LoadedObject* threads = first_defining(scope, symbol_of(precision, "init_threads"));
  const bool has_own_threads = threads != nullptr &&
                               threads->find(symbol_of(precision, "ithreads_init")) != nullptr &&
                               threads->lacks_any([](const char* name) {
                                 return name == std::string_view("pthread_create");
                               });
  const auto* entry =
      new Entry{{precision, functions,
                 instance != nullptr ? *instance : new_instance(precision, core), has_own_threads},
                entries};
  entries = entry;
  return entry->library;
}

}  // namespace fftlift::fftw
