#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"

namespace fftlift {

// Allocates nothing. True if it reached the end, which `take` can prevent by returning false.
bool read_in_blocks(const char* path, FunctionRef<bool(std::string_view)> take);

// Nothing if the file cannot be read or is longer than `limit`; errno then says why.
std::optional<std::string> read_file(const std::filesystem::path& path,
                                     std::size_t limit = std::size_t{1} << 28U);

// One of a process's or a thread's files in /proc.
std::optional<std::string> process_file(pid_t process, const char* name);
// Of this process. Throws std::system_error.
std::vector<pid_t> thread_ids();

// Readers see the old text or the new one, never a part. Throws std::system_error.
void replace_file(const std::filesystem::path& path, std::string_view text);

}  // namespace fftlift
