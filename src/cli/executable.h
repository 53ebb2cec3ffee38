// Looking into a program or a library without running it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace fftlift::cli {

// As the shell finds a command. Empty if it does not.
std::filesystem::path find_on_path(std::string_view command);

// A file that cannot be read is empty, and one that is not 64-bit ELF has no symbols.
class Executable {
 public:
  explicit Executable(const std::filesystem::path& path);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] bool is_elf() const;
  [[nodiscard]] bool contains(std::string_view text) const;
  // Of the dynamic symbols, whether one that it uses or one that it defines starts so.
  [[nodiscard]] bool imports(std::string_view prefix) const { return has_symbol(prefix, false); }
  [[nodiscard]] bool exports(std::string_view prefix) const { return has_symbol(prefix, true); }

 private:
  [[nodiscard]] bool has_symbol(std::string_view prefix, bool defined) const;

  std::string_view bytes_;
};

struct NeededLibrary {
  std::string name;
  std::filesystem::path path;  // empty if the loader does not find it
};

// All that the loader would load with the program, by `ldd`.
std::vector<NeededLibrary> needed_libraries(const std::filesystem::path& program);

}  // namespace fftlift::cli
