// fftw_version, fftw_cc and fftw_codelet_optim, in both precisions.
//
// A relinked program needs fftlift to define them, and those definitions hide the real ones from a
// program that has fftlift preloaded. They are data, so they cannot forward. Each user's address of
// one is therefore pointed at its own FFTW's, and an executable's copy is overwritten.
#pragma once

#include "fftw/search.h"

namespace fftlift::abi {

bool is_fftw_string(std::string_view symbol);

// What `user` should have in place of `address`, which it found for that string.
void* real_string(fftw::Search& search, const LoadedObject* user, std::string_view symbol,
                  void* address);

void bind_strings(fftw::Search& search, const LoadedObject& user);

}  // namespace fftlift::abi
