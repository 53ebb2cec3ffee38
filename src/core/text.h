// Reading and writing the small pieces of text that users type and see.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace fftlift {

// Its message names the cause, in words for the user.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string_view trimmed(std::string_view text);
std::string lowered(std::string_view text);
std::string replaced(std::string text, std::string_view part, std::string_view by);
// The trimmed pieces between any of `separators`, empty ones too.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::optional<Index> parse_integer(std::string_view text);
// The number, not negative, that `text` starts with.
std::optional<Index> leading_number(std::string_view text);
// The same in the line that starts with `label`.
std::optional<Index> number_after(std::string_view text, std::string_view label);
// Such as "512M", "1.5 GiB" or "4096". Every unit is a power of 1024.
std::optional<Bytes> parse_bytes(std::string_view text);

std::string to_text(Bytes bytes);
std::string to_text(Seconds time);

// Empty if the variable is not set.
std::string_view environment(const char* name);

}  // namespace fftlift
