#include "system/mappings.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <cstring>
#include <utility>

#include "core/text.h"
#include "system/files.h"

namespace fftlift {

namespace {

// A line is: begin-end permissions offset device inode path
Mapping parse_mapping(std::string_view line, std::string_view& path) {
  std::array<std::string_view, 5> fields;
  for (std::string_view& field : fields) {
    field = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(line.size(), field.size() + 1));
  }
  path = trimmed(line);
  Mapping mapping{{}, fields[1].starts_with("rw") && fields[1].ends_with('p'), fields[4] == "0"};
  const char* dash =
      std::from_chars(fields[0].begin(), fields[0].end(), mapping.range.begin, 16).ptr;
  std::from_chars(dash + 1, fields[0].end(), mapping.range.end, 16);
  return mapping;
}

}  // namespace

void for_each_mapping(AddressRange range,
                      FunctionRef<void(const Mapping&, std::string_view)> visit) {
  std::array<char, PATH_MAX + 128> line{};
  std::size_t length = 0;
  // The calling thread's, as the process's own file is empty once the main thread has ended.
  read_in_blocks("/proc/thread-self/maps", [&](std::string_view block) {
    for (const char c : block) {
      if (c != '\n') {
        if (length < line.size()) line[length++] = c;
        continue;
      }
      std::string_view path;
      const Mapping mapping = parse_mapping({line.data(), std::exchange(length, 0)}, path);
      if (mapping.range.overlaps(range)) visit(mapping, path);
      if (mapping.range.end >= range.end) return false;
    }
    return true;
  });
}

std::vector<Mapping> mappings_over(AddressRange range) {
  std::vector<Mapping> mappings;
  for_each_mapping(range, [&](const Mapping& mapping, std::string_view /*path*/) {
    mappings.push_back(mapping);
  });
  return mappings;
}

std::filesystem::path library_folder() {
  static constexpr char landmark = 'f';
  std::filesystem::path folder;
  for_each_mapping(AddressRange::of(&landmark, Bytes{1}),
                   [&](const Mapping& /*own*/, std::string_view path) {
                     folder = std::filesystem::path(path).parent_path();
                   });
  return folder.filename() == "bin" ? folder.parent_path() / "lib" : folder;
}

Pages::Pages(Bytes bytes, bool sparse) {
  void* start = mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (sparse ? MAP_NORESERVE : 0), -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  range_ = AddressRange::of(start, bytes);
  madvise(start, bytes.size(), MADV_HUGEPAGE);
  madvise(start, bytes.size(), MADV_DONTFORK);
}

Pages::~Pages() {
  if (data() != nullptr) munmap(data(), range_.bytes().size());
}

void Pages::populate_on(int node) const {
  constexpr int mask_bits = 64;
  if (node >= 0 && node < mask_bits) {
    const std::uint64_t mask = std::uint64_t{1} << static_cast<unsigned>(node);
    syscall(SYS_mbind, data(), range_.bytes().size(), MPOL_PREFERRED, &mask, mask_bits + 1, 0);
  }
  std::memset(data(), 0, range_.bytes().size());
}

Bytes page_size() { return {sysconf(_SC_PAGESIZE)}; }

bool is_in_memory(const std::byte* address) {
  unsigned char state = 0;
  return mincore(pages_of(AddressRange::of(address, {1})).data(), 1, &state) != 0 ||
         (state & 1U) != 0;
}

AddressRange pages_of(AddressRange range) {
  const std::uintptr_t mask = page_size().size() - 1;
  return {range.begin & ~mask, (range.end + mask) & ~mask};
}

}  // namespace fftlift
