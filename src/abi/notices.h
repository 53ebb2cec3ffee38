// What fftlift does when the program makes one of the calls of libc.cpp.
#pragma once

#include <array>

#include "core/function_ref.h"

namespace fftlift::abi {

// A system call's argument or result.
using Word = long;

// When libraries may have been loaded.
void after_loading();
// Before dlsym. True if the name is one of FFTW's that fftlift stands in for.
bool before_lookup(void* handle, const char* name);
// What that dlsym should give in place of `found`. It is in callers.cpp.
void* routed_symbol(void* handle, const char* symbol, void* found, const void* return_address);

// Makes the system call by `real`, and sees to it that it ends as it would have with no pins. It
// may be inside malloc, so it allocates nothing.
Word call_beside_pins(Word number, const std::array<Word, 5>& arguments, FunctionRef<Word()> real);

}  // namespace fftlift::abi
