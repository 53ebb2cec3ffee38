#include "abi/fftw_strings.h"

#include <cstring>
#include <optional>
#include <utility>

// The loader warns if a string is longer than the executable's copy of it, and a relinked
// executable's copy needs room for any FFTW's. So each has two versions. Programs that were linked
// to FFTW get the older one, of one byte; the linker gives others the newer one.
__asm__(R"(
  .macro fftw_string name, text
    .globl short_\name, long_\name
    .type short_\name, %object
    .type long_\name, %object
    .size short_\name, 1
    .size long_\name, 4096
    .symver short_\name, \name@FFTLIFT_0
    .symver long_\name, \name@@FFTLIFT_1
    short_\name: long_\name: .asciz "\text"
    .org long_\name + 4096
  .endm

  .pushsection .rodata.fftw_strings, "a"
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

constexpr std::size_t string_room = 4096;

std::optional<std::pair<Precision, fftw::Function>> string_named(std::string_view symbol) {
  const Precision precision = symbol.starts_with("fftwf_") ? Precision::f32 : Precision::f64;
  if (precision == Precision::f64 && !symbol.starts_with("fftw_")) return {};
  const std::string_view name = symbol.substr(symbol.find('_') + 1);
  if (name != "version" && name != "cc" && name != "codelet_optim") return {};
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

}  // namespace

bool is_fftw_string(std::string_view symbol) { return string_named(symbol).has_value(); }

void* real_string(fftw::Search& search, const LoadedObject* user, std::string_view symbol,
                  void* address) {
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  const auto begin = reinterpret_cast<std::uintptr_t>(own_strings_begin);
  if (place < begin || place >= reinterpret_cast<std::uintptr_t>(own_strings_end)) return address;
  if (char* real = find_string(search, user, symbol))  // NOLINT(misc-const-correctness): as dlsym's
    return real + (place - begin) % string_room;
  return search.is_final() ? nullptr : address;
}

void bind_strings(fftw::Search& search, const LoadedObject& user) {
  user.for_each_import([&](const LoadedObject::Import& import) {
    if (!is_fftw_string(import.name)) return;
    void* found = __atomic_load_n(import.slot, __ATOMIC_RELAXED);
    void* real = real_string(search, &user, import.name, found);
    if (real != found && (real != nullptr || import.is_weak)) user.bind({{{import.slot, real}}});
  });
  user.for_each_copy([&](std::string_view name, std::span<char> copy) {
    if (!search.is_global()) return;
    const char* real = find_string(search, &user, name);
    if (real != nullptr && std::string_view(copy.data(), strnlen(copy.data(), copy.size())) != real)
      user.overwrite(copy, real);
  });
}

}  // namespace fftlift::abi
