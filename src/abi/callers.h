// Which real FFTW an exported function stands for, in this call.
//
// Most programs have one for all callers. Where FFTW comes in by dlopen there may be several, and a
// return address does not show the caller after a tail call. So such a module's imports are bound,
// and its dlsym calls answered, with entry points that each belong to one Library.
#pragma once

#include <utility>

#include "fftw/library.h"

namespace fftlift::abi {

// Any further ones are called directly, and so stay on the CPU.
inline constexpr std::size_t most_bound_libraries = 8;

struct Libraries {
  std::array<std::atomic<const fftw::Library*>, fftw::function_names.size()> for_all_callers{};
  std::array<std::atomic<const fftw::Library*>, most_bound_libraries> bound{};
};

inline constinit std::array<Libraries, 2> libraries{};
constexpr Libraries& libraries_of(Precision precision) {
  return libraries[std::to_underlying(precision)];
}

// Left by a bound entry point for the exported function that it calls next.
inline constinit thread_local const fftw::Library* passed_library = nullptr;
inline constinit std::atomic<bool> passes_libraries{false};

// Ends the process if there is none, as the dynamic linker would.
const fftw::Library& find_callers_library(Precision precision, fftw::Function function,
                                          const void* return_address);

[[gnu::always_inline]] inline const fftw::Library& callers_library(Precision precision,
                                                                   fftw::Function function,
                                                                   const void* return_address) {
  if (passes_libraries.load(std::memory_order_relaxed)) {
    if (const fftw::Library* passed = std::exchange(passed_library, nullptr)) return *passed;
  }
  const fftw::Library* library =
      libraries_of(precision).for_all_callers[index_of(function)].load(std::memory_order_acquire);
  return library != nullptr ? *library : find_callers_library(precision, function, return_address);
}

// For an exported function that calls another, whose return address would be of no use.
inline void pass_on(const fftw::Library& library, fftw::Function function) {
  if (&library == libraries_of(library.precision).for_all_callers[index_of(function)]) return;
  if (!passes_libraries) passes_libraries = true;
  passed_library = &library;
}

// An exported function. The linker gathers these into one table.
struct EntryPoint {
  std::string_view symbol;
  Precision precision;
  fftw::Function function;
  // The address of its form for one of the bound libraries, or past those, its own.
  void* (*address)(std::size_t library);
};

template <Precision precision, auto exported>
struct Forms;

template <Precision precision, class Result, class... Arguments, Result (*exported)(Arguments...)>
struct Forms<precision, exported> {
  template <std::size_t library>
  static Result bound(Arguments... arguments) {
    passed_library = libraries_of(precision).bound[library].load(std::memory_order_acquire);
    return exported(arguments...);
  }

  static void* address(std::size_t wanted) {
    auto* form = exported;
    [&]<std::size_t... library>(std::index_sequence<library...> /*all*/) {
      ((form = library == wanted ? bound<library> : form), ...);
    }(std::make_index_sequence<most_bound_libraries>{});
    return reinterpret_cast<void*>(form);
  }
};

// Null if fftlift exports no such function of FFTW's.
const EntryPoint* entry_point_named(std::string_view symbol);

// Under a preloaded fftlift, any constructor may read FFTW's strings, or test for a function.
void bind_before_constructors();
// As fftlift is loaded. If it was linked in place of FFTW, that is loaded now, as it would have
// been.
void bind_first_libraries();
// Of those that have been opened since the last binding. The first calls nothing but the loader.
bool has_new_libraries();
void bind_new_libraries();

}  // namespace fftlift::abi
