// fftw_version, fftw_cc and fftw_codelet_optim, in both precisions.
//
// A relinked program needs fftlift to define them, and those definitions hide the real ones from a
// program that has fftlift preloaded. They are data, so they cannot forward. Each user's address of
// one is therefore pointed at its own FFTW's, and an executable's copy is overwritten. So are
// fftlift's own, where it came with a module and the C library's dlsym hands them out.
#pragma once

#include "fftw/search.h"

namespace fftlift::abi {

bool is_fftw_string(std::string_view symbol);

// What `user` should have in place of `address`, which it found for that string.
void* real_string(fftw::Search& search, const LoadedObject* user, std::string_view symbol,
                  void* address);

void bind_string(fftw::Search& search, const LoadedObject& user,
                 const LoadedObject::Import& import);

// Fills in the copies that no address can be changed for.
void copy_strings(fftw::Search& search);

}  // namespace fftlift::abi
