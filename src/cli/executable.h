// Looking into the program that `fftlift run` is about to start.
#pragma once

#include <string_view>

namespace fftlift::cli {

// True if the command, found as the shell would, is an ELF file that imports or exports this name.
bool names_symbol(std::string_view command, std::string_view symbol);

}  // namespace fftlift::cli
