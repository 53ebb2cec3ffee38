#include "system/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace fftlift {
namespace {

// Not stdio, which calls malloc: a report may be written from a signal handler.
class File {
 public:
  File(const char* path, int flags) : descriptor_(open(path, flags | O_CLOEXEC, 0666)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

void write_file(const std::filesystem::path& path, int mode, std::string_view text) {
  const File file(path.c_str(), O_WRONLY | O_CREAT | mode);
  do {
    const ssize_t count =
        file.descriptor() < 0 ? -1 : write(file.descriptor(), text.data(), text.size());
    if (count < 0) throw std::system_error(errno, std::generic_category());
    text.remove_prefix(static_cast<std::size_t>(count));
  } while (!text.empty());
}

}  // namespace

bool read_in_blocks(const char* path, FunctionRef<bool(std::string_view)> take) {
  const File file(path, O_RDONLY);
  std::array<char, 2048> block{};
  while (file.descriptor() >= 0) {
    const ssize_t count = read(file.descriptor(), block.data(), block.size());
    if (count <= 0) return count == 0;
    if (!take({block.data(), static_cast<std::size_t>(count)})) break;
  }
  return false;
}

std::optional<std::string> read_file(const std::filesystem::path& path, std::size_t limit) {
  std::string text;
  if (read_in_blocks(path.c_str(),
                     [&](std::string_view block) { return text.append(block).size() <= limit; }))
    return text;
  if (text.size() > limit) errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> process_file(pid_t process, const char* name) {
  return read_file(fmt::format("/proc/{}/{}", process, name));
}

std::vector<pid_t> thread_ids() {
  std::vector<pid_t> threads;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task"))
    threads.push_back(std::stoi(task.path().filename()));
  return threads;
}

void replace_file(const std::filesystem::path& path, std::string_view text) {
  namespace fs = std::filesystem;
  // Renaming would replace a link, or a device such as /dev/stderr, itself.
  if (const auto status = fs::symlink_status(path);
      fs::exists(status) && !is_regular_file(status)) {
    return write_file(
        path, fs::is_regular_file(path) && !path.string().starts_with("/dev/") ? O_TRUNC : O_APPEND,
        text);
  }
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  const fs::path draft = path.string() + ".draft" + std::to_string(getpid());
  try {
    write_file(draft, O_TRUNC, text);
    fs::rename(draft, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace fftlift
