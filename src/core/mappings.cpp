#include "core/mappings.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "core/files.h"
#include "core/text.h"

namespace fftlift {

std::vector<Mapping> mappings_over(AddressRange range) {
  std::vector<Mapping> mappings;
  const std::string text = read_file("/proc/self/maps").value_or("");
  // Each line is: begin-end permissions offset device inode path
  for (const std::string_view line : split(text, "\n")) {
    if (line.empty()) continue;
    AddressRange mapped;
    const char* dash = std::from_chars(line.begin(), line.end(), mapped.begin, 16).ptr;
    std::from_chars(dash + 1, line.end(), mapped.end, 16);
    if (!mapped.overlaps(range)) continue;
    const auto fields = split(line, " ");
    const std::string_view permissions = fields.at(1);
    const std::string_view inode = fields.at(4);
    mappings.push_back({mapped, permissions.starts_with("rw") && permissions.ends_with('p'),
                        inode == "0", std::string(trimmed({inode.end(), line.end()}))});
  }
  return mappings;
}

std::filesystem::path library_folder() {
  static constexpr char landmark = 'f';
  const auto mappings = mappings_over(AddressRange::of(&landmark, Bytes{1}));
  if (mappings.empty()) return {};
  const std::filesystem::path folder = std::filesystem::path(mappings[0].path).parent_path();
  return folder.filename() == "bin" ? folder.parent_path() / "lib" : folder;
}

Pages::Pages(Bytes bytes) {
  void* start =
      mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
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
