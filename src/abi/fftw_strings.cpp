#include "abi/fftw_strings.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

// The loader warns if a string is longer than the executable's copy of it, and a relinked
// executable's copy needs room for any FFTW's. So each has two versions. Programs that were linked
// to FFTW get the older one, of one byte; the linker gives others the newer one.
__asm__(R"(
  .set .Lroom, 4096
  .macro fftw_string name, text
    .globl short_\name, long_\name
    .type short_\name, %object
    .type long_\name, %object
    .size short_\name, 1
    .size long_\name, .Lroom
    .symver short_\name, \name@FFTLIFT_0
    .symver long_\name, \name@@FFTLIFT_1
    short_\name: long_\name: .asciz "\text"
    .org long_\name + .Lroom
  .endm

  .pushsection .data.fftw_strings, "aw"
  .globl own_strings_begin, own_strings_end
  .hidden own_strings_begin, own_strings_end
  own_strings_begin:
  .irp prefix, fftw, fftwf
    fftw_string \prefix\()_version, "fftw-3.3"
    fftw_string \prefix\()_cc, ""
    fftw_string \prefix\()_codelet_optim, ""
  .endr
  own_strings_end:
  .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const char own_strings_begin[];
[[gnu::visibility("hidden")]] extern const char own_strings_end[];
}

namespace fftlift::abi {
namespace {

constexpr std::array<std::string_view, 3> string_names{"version", "cc", "codelet_optim"};

// Each has the same room.
std::size_t string_room() {
  return (reinterpret_cast<std::uintptr_t>(own_strings_end) -
          reinterpret_cast<std::uintptr_t>(own_strings_begin)) /
         (2 * string_names.size());
}

std::optional<std::pair<Precision, fftw::Function>> string_named(std::string_view symbol) {
  const Precision precision = symbol.starts_with("fftwf_") ? Precision::f32 : Precision::f64;
  if (precision == Precision::f64 && !symbol.starts_with("fftw_")) return {};
  const std::string_view name = symbol.substr(symbol.find('_') + 1);
  if (!std::ranges::contains(string_names, name)) return {};
  return {{precision, fftw::find_function(name)}};
}

// Null if the user has no FFTW, or the search is not done.
char* find_string(fftw::Search& search, const LoadedObject* user, std::string_view symbol) {
  const auto named = string_named(symbol);
  if (!named) return nullptr;
  const fftw::Library* library = search.reached_by(user, named->first, named->second);
  return library != nullptr && search.is_final() ? static_cast<char*>(library->find(named->second))
                                                 : nullptr;
}

void fill(fftw::Search& search, const LoadedObject& owner, std::string_view symbol,
          std::span<char> copy) {
  const char* real = find_string(search, &owner, symbol);
  if (real != nullptr && std::string_view(copy.data(), strnlen(copy.data(), copy.size())) != real)
    owner.overwrite(copy, real);
}

}  // namespace

bool is_fftw_string(std::string_view symbol) { return string_named(symbol).has_value(); }

void* real_string(fftw::Search& search, const LoadedObject* user, std::string_view symbol,
                  void* address) {
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  const auto begin = reinterpret_cast<std::uintptr_t>(own_strings_begin);
  if (place < begin || place >= reinterpret_cast<std::uintptr_t>(own_strings_end)) return address;
  if (char* real = find_string(search, user, symbol))  // NOLINT(misc-const-correctness): as dlsym's
    return real + (place - begin) % string_room();
  return search.is_final() ? nullptr : address;
}

void bind_string(fftw::Search& search, const LoadedObject& user,
                 const LoadedObject::Import& import) {
  void* found = __atomic_load_n(import.slot, __ATOMIC_RELAXED);
  void* real = real_string(search, &user, import.name, found);
  if (real != found && (real != nullptr || import.is_weak)) user.bind({{{import.slot, real}}});
}

void copy_strings(fftw::Search& search) {
  if (search.is_global()) {
    const LoadedObject& executable = search.objects().front();
    return executable.for_each_copy([&](std::string_view symbol, std::span<char> copy) {
      fill(search, executable, symbol, copy);
    });
  }
  const LoadedObject& own = *search.object_at(own_strings_begin);
  for (const Precision precision : {Precision::f32, Precision::f64}) {
    const std::string execute = fftw::symbol_of(precision, "execute");
    // A precision that no module uses is not loaded for this.
    if (std::ranges::none_of(search.objects(), [&](const LoadedObject& object) {
          return !object.is_fftlift() && object.find(execute) != nullptr;
        }))
      continue;
    for (const std::string_view name : string_names) {
      const std::string symbol = fftw::symbol_of(precision, name);
      fill(search, own, symbol, {static_cast<char*>(own.find(symbol)), string_room()});
    }
  }
}

}  // namespace fftlift::abi
