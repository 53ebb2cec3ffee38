#include "abi/callers.h"

#include <dlfcn.h>

#include <cstring>

#include "abi/fftw_strings.h"
#include "abi/free_watch.h"
#include "abi/mpi_planners.h"
#include "abi/notices.h"
#include "core/log.h"
#include "fftw/loading.h"
#include "fftw/search.h"
#include "process/shield.h"
#include "system/mappings.h"

// The linker defines these around the section.
extern "C" {
[[gnu::visibility("hidden")]] extern const fftlift::abi::EntryPoint first_entry_point[] __asm__(
    "__start_fftlift_entry_points");
[[gnu::visibility("hidden")]] extern const fftlift::abi::EntryPoint last_entry_point[] __asm__(
    "__stop_fftlift_entry_points");
}

namespace fftlift::abi {
namespace {

using fftw::Function;
using fftw::Library;
using fftw::Search;

bool is_fftw_name(std::string_view symbol) {
  return symbol.starts_with("fftw") || symbol.starts_with("dfftw_") || symbol.starts_with("sfftw_");
}

// Guarded by the fixing of the objects.
constinit LoadCounts loads_seen;

void* exported_address(const EntryPoint& entry) { return entry.address(most_bound_libraries); }

// Null if all forms belong to other libraries that are still loaded.
void* address_for(const Search& search, const EntryPoint& entry, const Library& library) {
  Libraries& all = libraries_of(entry.precision);
  if (all.for_all_callers[index_of(entry.function)] == &library) return exported_address(entry);
  auto* form =
      std::ranges::find_if(all.bound, [&](const Library* each) { return each == &library; });
  if (form == all.bound.end()) {
    form = std::ranges::find_if(all.bound, [&](const Library* other) {
      return other == nullptr || !search.is_loaded(*other);
    });
    if (form == all.bound.end()) return nullptr;
    *form = &library;
  }
  passes_libraries = true;
  return entry.address(static_cast<std::size_t>(form - all.bound.begin()));
}

// All functions at once, so that the first call of each needs no search of its own.
const Library* note_for_all_callers(Search& search, Precision precision, Function function) {
  const Library* library = search.for_all_callers(precision, function);
  if (library == nullptr || !search.is_final()) return library;
  for (std::size_t index = 0; index < fftw::function_names.size(); ++index) {
    const Library* none = nullptr;
    if (library->functions[index] != nullptr)
      libraries_of(precision).for_all_callers[index].compare_exchange_strong(none, library);
  }
  return libraries_of(precision).for_all_callers[index_of(function)];
}

// The library that an import stands for, or null to leave it as it is.
const Library* library_of_import(Search& search, const LoadedObject& object,
                                 const LoadedObject::Import& import, const EntryPoint& entry) {
  const void* target = __atomic_load_n(import.slot, __ATOMIC_RELAXED);
  const Library* shared = note_for_all_callers(search, entry.precision, entry.function);
  if (!search.is_global()) return nullptr;
  if (target == exported_address(entry))
    return shared != nullptr ? nullptr
                             : search.for_caller(&object, entry.precision, entry.function);
  if (object.find(import.name) != nullptr) return nullptr;
  const LoadedObject& root = search.root_of(object);
  if (&root == search.objects().data()) return nullptr;
  const bool is_unbound = import.is_call && object.contains(target);
  if (is_unbound ? !search.reaches_fftlift(import.name)
                 : target != search.find_within(root, import.name))
    return nullptr;
  // It was opened with RTLD_DEEPBIND, or may have been: an unbound import does not show that.
  const Library* own = search.within(root, entry.precision, entry.function);
  if (!is_unbound || own == nullptr) return own;
  const Library* usual = search.for_caller(&object, entry.precision, entry.function);
  return usual != nullptr && usual->find(entry.function) == own->find(entry.function) ? usual
                                                                                      : nullptr;
}

// FFTW's own functions call each other by their exported names too.
bool imports_fftw(const LoadedObject& object) {
  return !object.is_fftlift() &&
         (object.find("fftw_execute") != nullptr || object.find("fftwf_execute") != nullptr ||
          object.lacks_any(
              [](const char* symbol) { return is_fftw_name({symbol, strnlen(symbol, 6)}); }));
}

void for_each_fftw_import(
    const Search& search,
    FunctionRef<void(const LoadedObject&, const LoadedObject::Import&, const EntryPoint&)> visit) {
  for (const LoadedObject& object : search.objects()) {
    if (!imports_fftw(object)) continue;
    object.for_each_import([&](const LoadedObject::Import& import) {
      if (const EntryPoint* entry = entry_point_named(import.name)) visit(object, import, *entry);
    });
  }
}

// Strings, and the weak imports by which a program asks whether its FFTW has a function.
void bind_read_imports(Search& search) {
  copy_strings(search);
  for (const LoadedObject& object : search.objects()) {
    if (!imports_fftw(object)) continue;
    object.for_each_import([&](const LoadedObject::Import& import) {
      if (is_fftw_string(import.name)) return bind_string(search, object, import);
      const EntryPoint* entry =
          import.is_weak && !import.is_call ? entry_point_named(import.name) : nullptr;
      if (entry != nullptr &&
          __atomic_load_n(import.slot, __ATOMIC_RELAXED) == exported_address(*entry) &&
          search.reached_by(&object, entry->precision, entry->function) == nullptr &&
          search.is_final())
        object.bind({{{import.slot, nullptr}}});
    });
  }
}

void bind_imports(Search& search) {
  bind_read_imports(search);
  std::map<const LoadedObject*, std::vector<LoadedObject::Binding>> bindings;
  for_each_fftw_import(search, [&](const LoadedObject& object, const LoadedObject::Import& import,
                                   const EntryPoint& entry) {
    const Library* library = library_of_import(search, object, import, entry);
    if (library == nullptr || !search.is_final()) return;
    void* address = address_for(search, entry, *library);
    if (address == nullptr) address = search.find_within(search.root_of(object), import.name);
    if (address != nullptr) bindings[&object].push_back({import.slot, address});
  });
  if (!search.is_final()) return;
  for (const auto& [object, slots] : bindings) object->bind(slots);
}

// Imports that have been bound no longer come here, so the caller is among those that have not,
// unless it calls through a pointer that it took earlier.
const LoadedObject* likely_caller(const Search& search, Precision precision, Function function,
                                  const void* return_address) {
  const LoadedObject* returned_to = search.object_at(return_address);
  const LoadedObject* unbound = nullptr;
  const LoadedObject* bound = nullptr;
  for_each_fftw_import(search, [&](const LoadedObject& object, const LoadedObject::Import& import,
                                   const EntryPoint& entry) {
    if (entry.precision != precision || entry.function != function) return;
    const LoadedObject*& best =
        __atomic_load_n(import.slot, __ATOMIC_RELAXED) == exported_address(entry) ? unbound : bound;
    if (best == nullptr || best != returned_to) best = &object;
  });
  return unbound != nullptr ? unbound : bound != nullptr ? bound : returned_to;
}

const Library* search_for_caller(Precision precision, Function function,
                                 const void* return_address) {
  const Library* library = nullptr;
  Search::run([&](Search& search) {
    library = note_for_all_callers(search, precision, function);
    if (library != nullptr || !search.is_final()) return;
    library = search.for_caller(likely_caller(search, precision, function, return_address),
                                precision, function);
    bind_imports(search);
  });
  return library;
}

// What dlsym should give for a function. Null if the caller's FFTW lacks it.
void* routed_function(Search& search, const EntryPoint& entry, std::string_view symbol,
                      const LoadedObject* root, void* handle, void* found) {
  note_for_all_callers(search, entry.precision, entry.function);
  const Library* library = nullptr;
  if (found == exported_address(entry)) {
    library = search.reached_by(root, entry.precision, entry.function);
    if (library == nullptr) return nullptr;
  } else if (handle != RTLD_DEFAULT && root != nullptr &&
             found == search.find_within(*root, symbol)) {
    library = search.within(*root, entry.precision, entry.function);
  }
  void* routed =
      library != nullptr && search.is_final() ? address_for(search, entry, *library) : nullptr;
  return routed != nullptr ? routed : found;
}

bool any_object(FunctionRef<bool(const LoadedObject&)> matches) {
  bool found = false;
  with_objects_fixed([&](LoadCounts /*counts*/) {
    for_each_object([&](const LoadedObject& object) { found = found || matches(object); });
  });
  return found;
}

bool is_linked() {
  return any_object([](const LoadedObject& object) {
    return std::ranges::any_of(object.texts(DT_NEEDED),
                               [](std::string_view name) { return name.contains("libfftlift"); });
  });
}

}  // namespace

const EntryPoint* entry_point_named(std::string_view symbol) {
  if (!is_fftw_name(symbol)) return nullptr;
  if (symbol.ends_with("__")) symbol.remove_suffix(1);
  const auto* found =
      std::ranges::find(+first_entry_point, +last_entry_point, symbol, &EntryPoint::symbol);
  return found == +last_entry_point ? nullptr : found;
}

const Library& find_callers_library(Precision precision, Function function,
                                    const void* return_address) {
  // For calls through a pointer to the exported function, which come here each time.
  struct Recent {
    LoadCounts counts;
    std::uintptr_t page = 0;  // of the return address
    const Library* library = nullptr;
  };
  thread_local constinit std::array<Recent, 8> recent{};
  thread_local constinit std::size_t next = 0;
  const Library* library = nullptr;
  shielded([&] {
    const LoadCounts counts = load_counts();
    const std::uintptr_t page =
        reinterpret_cast<std::uintptr_t>(return_address) / page_size().size();
    const auto* known = std::ranges::find_if(recent, [&](const Recent& each) {
      return each.counts == counts && each.page == page && each.library->precision == precision &&
             each.library->find(function) != nullptr;
    });
    library = known != recent.end() ? known->library
                                    : search_for_caller(precision, function, return_address);
    if (library == nullptr) {
      stop_process("cannot find " +
                   fftw::symbol_of(precision, fftw::function_names[index_of(function)]) +
                   ": fftlift needs FFTW 3's shared libraries (" + fftw::file_stem(precision) +
                   ".so.3), installed or on LD_LIBRARY_PATH");
    }
    if (known == recent.end()) recent[next++ % recent.size()] = {counts, page, library};
  });
  return *library;
}

void* routed_symbol(void* handle, const char* symbol, void* found, const void* return_address) {
  if (is_mpi_planner(symbol)) return routed_mpi_planner(symbol, found);
  if (found == nullptr) return found;
  const EntryPoint* entry = entry_point_named(symbol);
  void* routed = found;
  shielded([&] {
    Search::run([&](Search& search) {
      const LoadedObject* root = search.object_at(
          handle == RTLD_DEFAULT ? return_address : static_cast<const link_map*>(handle)->l_ld);
      routed = entry == nullptr ? real_string(search, root, symbol, found)
                                : routed_function(search, *entry, symbol, root, handle, found);
    });
  });
  // This lookup fails too, and so leaves the error for dlerror.
  return routed != nullptr ? routed : dlsym(RTLD_NEXT, symbol);
}

void bind_before_constructors() {
  static constinit bool is_done = false;
  if (std::exchange(is_done, true)) return;
  if (any_object([](const LoadedObject& object) { return imports_fftw(object); }) && !is_linked())
    shielded([] { Search::run([](Search& search) { bind_read_imports(search); }); });
}

void bind_first_libraries() {
  with_objects_fixed([](LoadCounts counts) { loads_seen = counts; });
  bind_before_constructors();
  bind_mpi_planners();
  if (!is_linked()) return;
  shielded([] {
    Search::run([](Search& search) { bind_imports(search); });
    watch_frees_if_needed();
  });
}

bool has_new_libraries() {
  bool has_new = false;
  with_objects_fixed([&](LoadCounts counts) { has_new = counts.loads != loads_seen.loads; });
  return has_new;
}

void bind_new_libraries() {
  bool has_importer = false;
  with_objects_fixed([&](LoadCounts counts) {
    // New objects are at the end of the list.
    const std::size_t count = count_objects();
    for_each_object(
        [&](const LoadedObject& object) { has_importer = has_importer || imports_fftw(object); },
        count - std::min<std::size_t>(count, counts.loads - loads_seen.loads));
    loads_seen = counts;
  });
  if (!has_importer) return;
  Search::run([](Search& search) { bind_imports(search); });
  bind_mpi_planners();
}

}  // namespace fftlift::abi
