#include "cli/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "core/text.h"

namespace fftlift::cli {
namespace {

// All zeros past the end.
template <class Record>
Record read_at(std::string_view bytes, std::uint64_t offset) {
  Record record{};
  if (offset < bytes.size() && sizeof record <= bytes.size() - offset)
    std::memcpy(&record, bytes.data() + offset, sizeof record);
  return record;
}

std::string_view slice_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), size);
}

}  // namespace

std::filesystem::path find_on_path(std::string_view command) {
  if (command.contains('/')) return command;
  for (const std::filesystem::path folder : split(environment("PATH"), ":")) {
    if (access((folder / command).c_str(), X_OK) == 0 && !is_directory(folder / command))
      return folder / command;
  }
  return {};
}

Executable::Executable(const std::filesystem::path& path) {
  std::error_code error;
  const std::size_t size = file_size(path, error);
  if (error) return;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (start != MAP_FAILED) bytes_ = {static_cast<const char*>(start), size};
}

Executable::~Executable() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool Executable::is_elf() const {
  return bytes_.starts_with(ELFMAG) && read_at<char>(bytes_, EI_CLASS) == ELFCLASS64;
}

bool Executable::contains(std::string_view text) const {
  return !bytes_.empty() &&
         memmem(bytes_.data(), bytes_.size(), text.data(), text.size()) != nullptr;
}

bool Executable::has_symbol(std::string_view prefix, bool defined) const {
  if (!is_elf()) return false;
  const auto header = read_at<Elf64_Ehdr>(bytes_, 0);
  const auto section = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(bytes_, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_DYNSYM) continue;
    const std::string_view symbols = slice_of(bytes_, table.sh_offset, table.sh_size);
    const std::uint64_t names = section(table.sh_link).sh_offset;
    for (std::size_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(symbols, at);
      if ((symbol.st_shndx != SHN_UNDEF) == defined &&
          slice_of(bytes_, names + symbol.st_name, prefix.size()) == prefix)
        return true;
    }
  }
  return false;
}

std::vector<NeededLibrary> needed_libraries(const std::filesystem::path& program) {
  // Through a variable, so that the shell takes the path as text.
  setenv("FFTLIFT_PROGRAM", absolute(program).c_str(), 1);
  // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed
  std::FILE* listing = popen("LC_ALL=C ldd \"$FFTLIFT_PROGRAM\" 2>/dev/null", "r");
  if (listing == nullptr) throw std::system_error(errno, std::generic_category(), "ldd");
  std::string text;
  for (int letter = 0; (letter = std::fgetc(listing)) != EOF;) text += static_cast<char>(letter);
  pclose(listing);

  // Each line is "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found".
  std::vector<NeededLibrary> libraries;
  for (std::string_view line : split(text, "\n")) {
    line = line.substr(0, line.rfind(" (0x"));
    const std::size_t arrow = line.find(" => ");
    const std::filesystem::path path = arrow == std::string::npos ? line : line.substr(arrow + 4);
    if (path == "not found") libraries.push_back({std::string(line.substr(0, arrow)), {}});
    if (path.has_parent_path())
      libraries.push_back({std::filesystem::path(line.substr(0, arrow)).filename(), path});
  }
  return libraries;
}

}  // namespace fftlift::cli
