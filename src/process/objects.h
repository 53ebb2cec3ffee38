// The executable and the shared libraries, read from memory. dlsym and dladdr are of no use here:
// they take the loader's lock, and a library's constructor may be waiting for this thread with it.
#pragma once

#include <link.h>

#include <span>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "core/units.h"

namespace fftlift {

// A view, which is valid while the object stays loaded.
class LoadedObject {
 public:
  // Where the loader has put, or will put, the address of a symbol that the object uses.
  struct Import {
    std::string_view name;
    void** slot;
    bool is_call;  // so it may be bound only at its first use
    bool is_weak;  // so it is null if nothing defines it
  };

  struct Binding {
    void** slot;
    void* address;
  };

  enum class Names : std::uint8_t { c, all };

  explicit LoadedObject(const dl_phdr_info& info);

  // Empty for the executable.
  [[nodiscard]] std::string_view path() const { return path_; }
  [[nodiscard]] std::uintptr_t base() const { return base_; }
  [[nodiscard]] AddressRange writable_range() const { return writable_; }
  [[nodiscard]] bool contains(const void* address) const {
    return range_.contains(AddressRange::of(address, {1}));
  }
  // The texts of its dynamic entries of one kind, such as DT_NEEDED.
  [[nodiscard]] std::vector<std::string_view> texts(ElfW(Sxword) tag) const;
  [[nodiscard]] std::string_view soname() const { return soname_; }

  // Null unless it defines the symbol itself.
  [[nodiscard]] void* find(std::string_view name) const;
  [[nodiscard]] bool is_fftlift() const { return find("fftlift_version") != nullptr; }
  [[nodiscard]] bool is_backend() const { return find("fftlift_open_backend") != nullptr; }
  // Of the symbols that it uses and does not define. Much faster than `for_each_import`.
  [[nodiscard]] bool lacks_any(FunctionRef<bool(const char* name)> matches) const;
  // Leaving out C++'s long names makes it several times faster.
  void for_each_import(FunctionRef<void(const Import&)> visit, Names names = Names::c) const;
  // As the loader does when it binds a symbol. Does nothing if the object is still being loaded.
  void bind(std::span<const Binding> bindings) const;
  // An executable has its own copy of each library's variable that it uses.
  void for_each_copy(FunctionRef<void(std::string_view name, std::span<char> copy)> visit) const;
  // Writes into one of those. Like `bind`, it lifts the loader's protection meanwhile.
  void overwrite(std::span<char> copy, std::string_view text) const;
  // Its destructors will not run when the process exits. This allocates nothing.
  void skip_finalizers() const;

 private:
  [[nodiscard]] ElfW(Xword) entry(ElfW(Sxword) tag) const;
  template <class Element>
  [[nodiscard]] const Element* table(ElfW(Sxword) tag) const;
  [[nodiscard]] void* definition(std::uint32_t index, std::string_view name) const;
  [[nodiscard]] std::span<const ElfW(Rela)> data_relocations() const;
  [[nodiscard]] AddressRange locked_range() const;
  void write(bool unlocks, FunctionRef<void()> work) const;

  std::string_view path_;
  std::string_view soname_;
  std::uintptr_t base_;
  AddressRange range_{~std::uintptr_t{0}, 0};
  AddressRange writable_;
  AddressRange read_only_once_bound_;
  const ElfW(Dyn) * dynamic_ = nullptr;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* strings_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* old_hash_ = nullptr;
};

// Null if none does. Null entries are passed over.
const LoadedObject* first_defining(const std::vector<const LoadedObject*>& scope,
                                   std::string_view symbol);

// Both counts only grow.
struct LoadCounts {
  unsigned long long loads = 0;
  unsigned long long unloads = 0;

  bool operator==(const LoadCounts&) const = default;
};

LoadCounts load_counts();

// No object is added or removed while `work` runs, and no other thread is in here. It must not call
// the loader. Exceptions pass through.
void with_objects_fixed(FunctionRef<void(LoadCounts)> work);
// In the order of their loading, from the one with this index. Returns how many there are in all.
// `visit` must not throw.
std::size_t for_each_object(FunctionRef<void(const LoadedObject&)> visit, std::size_t first = 0);
inline std::size_t count_objects() {
  return for_each_object([](const LoadedObject& /*none*/) {}, SIZE_MAX);
}

}  // namespace fftlift
