// This process's address space.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "core/units.h"

namespace fftlift {

struct Mapping {
  AddressRange range;
  bool private_and_writable = false;
  bool anonymous = false;
};

// In ascending order. The first allocates nothing.
void for_each_mapping(AddressRange range,
                      FunctionRef<void(const Mapping&, std::string_view path)> visit);
std::vector<Mapping> mappings_over(AddressRange range);

// The lib folder of the tree that this code was loaded from, wherever that has been moved.
std::filesystem::path library_folder();

// Fresh, page-aligned memory that a forked child does not inherit.
class Pages {
 public:
  Pages() = default;
  // Only a part of a `sparse` one will be used. Throws std::bad_alloc.
  explicit Pages(Bytes bytes, bool sparse = false);
  Pages(Pages&& other) noexcept { std::swap(range_, other.range_); }
  Pages& operator=(Pages&& other) noexcept {
    std::swap(range_, other.range_);
    return *this;
  }
  ~Pages();

  // Makes the pages now, on this NUMA node if it is known and has room.
  void populate_on(int node) const;

  [[nodiscard]] std::byte* data() const { return range_.data(); }
  [[nodiscard]] AddressRange range() const { return range_; }

 private:
  AddressRange range_;
};

Bytes page_size();
// False for a page that has never been written, or has been swapped out.
bool is_in_memory(const std::byte* address);
// The whole pages that `range` touches.
AddressRange pages_of(AddressRange range);

}  // namespace fftlift
