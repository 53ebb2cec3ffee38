#include "process/objects.h"

#include <sys/mman.h>

#include <algorithm>
#include <exception>

#include "system/mappings.h"

namespace fftlift {
namespace {

#ifdef __x86_64__
constexpr ElfW(Xword) call_relocation = R_X86_64_JUMP_SLOT;
constexpr ElfW(Xword) copy_relocation = R_X86_64_COPY;
constexpr std::array<ElfW(Xword), 2> address_relocations{R_X86_64_GLOB_DAT, R_X86_64_64};
#elifdef __aarch64__
constexpr ElfW(Xword) call_relocation = R_AARCH64_JUMP_SLOT;
constexpr ElfW(Xword) copy_relocation = R_AARCH64_COPY;
constexpr std::array<ElfW(Xword), 2> address_relocations{R_AARCH64_GLOB_DAT, R_AARCH64_ABS64};
#else
#error "fftlift runs on x86-64 and AArch64"
#endif

std::uint32_t gnu_hash_of(std::string_view name) {
  std::uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  return hash;
}

}  // namespace

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr) {
  for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const AddressRange range{base_ + segment.p_vaddr, base_ + segment.p_vaddr + segment.p_memsz};
    if (segment.p_type == PT_LOAD) range_ = range_.joined(range);
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0)
      writable_ = writable_.end == 0 ? range : writable_.joined(range);
    if (segment.p_type == PT_GNU_RELRO) read_only_once_bound_ = range;
    if (segment.p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<const ElfW(Dyn)*>(range.begin);
  }
  symbols_ = table<ElfW(Sym)>(DT_SYMTAB);
  strings_ = table<char>(DT_STRTAB);
  gnu_hash_ = table<std::uint32_t>(DT_GNU_HASH);
  if (gnu_hash_ == nullptr) old_hash_ = table<std::uint32_t>(DT_HASH);
  if (const ElfW(Xword) offset = entry(DT_SONAME)) soname_ = strings_ + offset;
}

ElfW(Xword) LoadedObject::entry(ElfW(Sxword) tag) const {
  for (const ElfW(Dyn)* each = dynamic_; each != nullptr && each->d_tag != DT_NULL; ++each) {
    if (each->d_tag == tag) return each->d_un.d_val;
  }
  return 0;
}

// The loader adds the base to these in place, unless they are read-only, as in the vDSO.
template <class Element>
const Element* LoadedObject::table(ElfW(Sxword) tag) const {
  const std::uintptr_t address = entry(tag);
  const bool is_absolute = address == 0 || range_.contains({address, address + 1});
  return reinterpret_cast<const Element*>(is_absolute ? address : base_ + address);
}

std::vector<std::string_view> LoadedObject::texts(ElfW(Sxword) tag) const {
  std::vector<std::string_view> found;
  for (const ElfW(Dyn)* each = dynamic_; each != nullptr && each->d_tag != DT_NULL; ++each) {
    if (each->d_tag == tag) found.emplace_back(strings_ + each->d_un.d_val);
  }
  return found;
}

void* LoadedObject::definition(std::uint32_t index, std::string_view name) const {
  const ElfW(Sym) & symbol = symbols_[index];
  if (symbol.st_shndx == SHN_UNDEF || strings_ + symbol.st_name != name) return nullptr;
  auto* address = reinterpret_cast<void*>(base_ + symbol.st_value);
  const bool is_resolver = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
  return is_resolver ? reinterpret_cast<void* (*)()>(address)() : address;
}

void* LoadedObject::find(std::string_view name) const {
  if (gnu_hash_ == nullptr) {
    for (std::uint32_t index = 1; old_hash_ != nullptr && index < old_hash_[1]; ++index) {
      if (void* address = definition(index, name)) return address;
    }
    return nullptr;
  }
  // Four counts, a Bloom filter, each bucket's first symbol, and each symbol's hash.
  const std::uint32_t bucket_count = gnu_hash_[0];
  const std::uint32_t* buckets = gnu_hash_ + 4 + 2 * std::size_t{gnu_hash_[2]};
  const std::uint32_t* hashes = buckets + bucket_count;
  const std::uint32_t wanted = gnu_hash_of(name);
  for (std::uint32_t index = bucket_count == 0 ? 0 : buckets[wanted % bucket_count]; index != 0;) {
    const std::uint32_t hash = hashes[index - gnu_hash_[1]];
    if (void* address = (hash | 1U) == (wanted | 1U) ? definition(index, name) : nullptr)
      return address;
    index = (hash & 1U) != 0 ? 0 : index + 1;  // the lowest bit ends a bucket
  }
  return nullptr;
}

bool LoadedObject::lacks_any(FunctionRef<bool(const char*)> matches) const {
  // The GNU table leaves out the undefined symbols, which therefore come first.
  const std::uint32_t* counts = gnu_hash_ != nullptr ? gnu_hash_ : old_hash_;
  if (counts == nullptr || counts[1] <= 1) {
    // Unless the table is empty, which then does not count them.
    bool found = false;
    for_each_import([&](const Import& import) { found = found || matches(import.name.data()); },
                    Names::all);
    return found;
  }
  return std::ranges::any_of(std::span(symbols_, counts[1]), [&](const ElfW(Sym) & symbol) {
    return symbol.st_shndx == SHN_UNDEF && matches(strings_ + symbol.st_name);
  });
}

// The first ones, which are most, only add the base and name no symbol.
std::span<const ElfW(Rela)> LoadedObject::data_relocations() const {
  return std::span(table<ElfW(Rela)>(DT_RELA), entry(DT_RELASZ) / sizeof(ElfW(Rela)))
      .subspan(entry(DT_RELACOUNT));
}

void LoadedObject::for_each_import(FunctionRef<void(const Import&)> visit, Names names) const {
  const std::span calls(table<ElfW(Rela)>(DT_JMPREL), entry(DT_PLTRELSZ) / sizeof(ElfW(Rela)));
  for (const auto relocations : {data_relocations(), calls}) {
    for (const ElfW(Rela) & relocation : relocations) {
      const ElfW(Xword) type = ELF64_R_TYPE(relocation.r_info);
      const bool is_call = type == call_relocation;
      if (!is_call && !std::ranges::contains(address_relocations, type)) continue;
      if (relocation.r_offset % sizeof(void*) != 0) continue;
      const ElfW(Sym) & symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
      const char* name = strings_ + symbol.st_name;
      if (names == Names::c && name[0] == '_' && name[1] == 'Z') continue;
      visit({name, reinterpret_cast<void**>(base_ + relocation.r_offset), is_call,
             ELF64_ST_BIND(symbol.st_info) == STB_WEAK});
    }
  }
}

void LoadedObject::for_each_copy(FunctionRef<void(std::string_view, std::span<char>)> visit) const {
  for (const ElfW(Rela) & relocation : data_relocations()) {
    if (ELF64_R_TYPE(relocation.r_info) != copy_relocation) continue;
    const ElfW(Sym) & symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
    visit(strings_ + symbol.st_name,
          {reinterpret_cast<char*>(base_ + relocation.r_offset), symbol.st_size});
  }
}

// The loader protects whole pages only, and that is the last thing it does to the slots.
AddressRange LoadedObject::locked_range() const {
  return {pages_of(read_only_once_bound_).begin,
          read_only_once_bound_.end & ~(page_size().size() - 1)};
}

void LoadedObject::write(bool unlocks, FunctionRef<void()> work) const {
  const AddressRange locked = locked_range();
  if (unlocks) {
    bool is_loaded = false;
    for_each_mapping(locked, [&](const Mapping& mapping, std::string_view /*path*/) {
      is_loaded = !mapping.private_and_writable;
    });
    if (!is_loaded || mprotect(locked.data(), locked.bytes().size(), PROT_READ | PROT_WRITE) != 0)
      return;
  }
  work();
  if (unlocks) mprotect(locked.data(), locked.bytes().size(), PROT_READ);
}

void LoadedObject::bind(std::span<const Binding> bindings) const {
  const auto is_locked = [locked = locked_range()](const Binding& binding) {
    return locked.contains(AddressRange::of(binding.slot, {1}));
  };
  write(std::ranges::any_of(bindings, is_locked), [&] {
    for (const Binding& binding : bindings) {
      if (is_locked(binding) || writable_.contains(AddressRange::of(binding.slot, {1})))
        __atomic_store_n(binding.slot, binding.address, __ATOMIC_RELEASE);
    }
  });
}

void LoadedObject::overwrite(std::span<char> copy, std::string_view text) const {
  write(locked_range().contains(AddressRange::of(copy.data(), {1})),
        [&] { copy[text.copy(copy.data(), copy.size() - 1)] = '\0'; });
}

void LoadedObject::skip_finalizers() const {
  const auto nothing = reinterpret_cast<std::uintptr_t>(+[] {});
  for (const ElfW(Dyn)* each = dynamic_; each != nullptr && each->d_tag != DT_NULL; ++each) {
    if (each->d_tag != DT_FINI && each->d_tag != DT_FINI_ARRAYSZ) continue;
    auto* slot = reinterpret_cast<void**>(const_cast<ElfW(Addr)*>(&each->d_un.d_ptr));
    bind(std::array{
        Binding{slot, reinterpret_cast<void*>(each->d_tag == DT_FINI ? nothing - base_ : 0)}});
  }
}

LoadCounts load_counts() {
  LoadCounts counts;
  with_objects_fixed([&](LoadCounts now) { counts = now; });
  return counts;
}

const LoadedObject* first_defining(const std::vector<const LoadedObject*>& scope,
                                   std::string_view symbol) {
  const auto found = std::ranges::find_if(
      scope, [&](const LoadedObject* object) { return object != nullptr && object->find(symbol); });
  return found == scope.end() ? nullptr : *found;
}

void with_objects_fixed(FunctionRef<void(LoadCounts)> work) {
  struct Call {
    FunctionRef<void(LoadCounts)> work;
    std::exception_ptr error{};
  } call{work};
  dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t /*size*/, void* passed) {
        auto& [run, error] = *static_cast<Call*>(passed);
        try {
          run({first->dlpi_adds, first->dlpi_subs});
        } catch (...) {
          error = std::current_exception();
        }
        return 1;
      },
      &call);
  if (call.error) std::rethrow_exception(call.error);
}

std::size_t for_each_object(FunctionRef<void(const LoadedObject&)> visit, std::size_t first) {
  struct Walk {
    FunctionRef<void(const LoadedObject&)> visit;
    std::size_t first;
    std::size_t count = 0;
  } walk{visit, first};
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* passed) {
        Walk& state = *static_cast<Walk*>(passed);
        if (state.count++ >= state.first) state.visit(LoadedObject(*info));
        return 0;
      },
      &walk);
  return walk.count;
}

}  // namespace fftlift
