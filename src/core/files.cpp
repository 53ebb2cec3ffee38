#include "core/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace fftlift {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

void write_file(const std::filesystem::path& path, const char* mode, std::string_view text) {
  const File file(std::fopen(path.c_str(), mode));
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
}

}  // namespace

std::optional<std::string> read_file(const std::filesystem::path& path, std::size_t limit) {
  const File file(std::fopen(path.c_str(), "re"));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    text.append(block.data(), count);
    if (text.size() > limit) {
      errno = EFBIG;
      return std::nullopt;
    }
  }
  if (std::ferror(file.get()) != 0) return std::nullopt;
  return text;
}

void replace_file(const std::filesystem::path& path, std::string_view text) {
  namespace fs = std::filesystem;
  // Renaming would replace a link, or a device such as /dev/stderr, itself.
  if (const auto status = fs::symlink_status(path);
      fs::exists(status) && !is_regular_file(status)) {
    return write_file(
        path, fs::is_regular_file(path) && !path.string().starts_with("/dev/") ? "we" : "ae", text);
  }
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  const fs::path draft = path.string() + ".draft" + std::to_string(getpid());
  try {
    write_file(draft, "we", text);
    fs::rename(draft, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace fftlift
