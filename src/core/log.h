// Lines on stderr. Stdout is the program's.
#pragma once

#include <cstdint>
#include <string_view>

namespace fftlift {

enum class LogLevel : std::uint8_t { off, warn, info };

void set_log_level(LogLevel level);
bool logs(LogLevel level);
void log(LogLevel level, std::string_view message);

// Ends the process. For when the only alternative is wrong numbers.
[[noreturn]] void stop_process(std::string_view message);

}  // namespace fftlift
