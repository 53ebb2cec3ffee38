#include "cli/executable.h"

#include <elf.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/text.h"

namespace fftlift::cli {
namespace {

std::filesystem::path find_on_path(std::string_view command) {
  if (command.find('/') != std::string_view::npos) return command;
  for (const std::filesystem::path folder : split(environment("PATH"), ":")) {
    if (access((folder / command).c_str(), X_OK) == 0) return folder / command;
  }
  return {};
}

template <class Record>
Record read_at(std::ifstream& file, std::uint64_t offset) {
  Record record{};
  file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

}  // namespace

bool names_symbol(std::string_view command, std::string_view symbol) {
  constexpr std::uint64_t most_names = 1U << 28U;
  const std::filesystem::path path = find_on_path(command);
  if (std::error_code ignored; !is_regular_file(path, ignored)) return false;
  std::ifstream file(path, std::ios::binary);
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (std::string_view(reinterpret_cast<const char*>(header.e_ident), SELFMAG) != ELFMAG)
    return false;
  for (std::size_t index = 0; index < header.e_shnum && file; ++index) {
    const auto section = read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
    if (section.sh_type != SHT_STRTAB || (section.sh_flags & SHF_ALLOC) == 0) continue;
    std::string names(std::min(section.sh_size, most_names), '\0');
    file.seekg(static_cast<std::streamoff>(section.sh_offset))
        .read(names.data(), std::ssize(names));
    return names.find(symbol) != std::string::npos;
  }
  return false;
}

}  // namespace fftlift::cli
