// What fftlift does when the program makes one of the calls of libc.cpp.
#pragma once

#include <array>

#include "core/function_ref.h"
#include "process/exits.h"

namespace fftlift::abi {

// A system call's argument or result.
using Word = long;

// Before dlsym on a handle. True if the name may be one of FFTW's.
bool before_lookup(const char* name);
// What that dlsym should give in place of `found`. It is in callers.cpp.
void* routed_symbol(void* handle, const char* symbol, void* found);

int register_exit_handler(RegisterExitHandler* real, void (*handler)(void*), void* argument,
                          void* library);

// Makes the system call by `real`, and sees to it that it ends as it would have with no pins. It
// may be inside malloc, so it allocates nothing.
Word call_beside_pins(Word number, const std::array<Word, 5>& arguments, FunctionRef<Word()> real);

}  // namespace fftlift::abi
