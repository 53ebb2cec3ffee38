#include "abi/free_watch.h"

#include <fmt/format.h>

#include "process/objects.h"
#include "process/shield.h"
#include "resident/attached.h"
#include "runtime/resident_access.h"

namespace fftlift::abi {
namespace {

// All of these take a pointer and at most two integers, in the same registers.
using Release = void*(void*, std::size_t, std::size_t);
using BlockSize = std::size_t(void*);

constexpr std::array<std::string_view, 12> names{"munmap",
                                                 "realloc",
                                                 "reallocarray",
                                                 "free",
                                                 "_ZdlPv",
                                                 "_ZdaPv",
                                                 "_ZdlPvm",
                                                 "_ZdaPvm",
                                                 "_ZdlPvSt11align_val_t",
                                                 "_ZdaPvSt11align_val_t",
                                                 "_ZdlPvmSt11align_val_t",
                                                 "_ZdaPvmSt11align_val_t"};

struct Original {
  std::atomic<Release*> function{nullptr};
  std::atomic<BlockSize*> block_size{nullptr};
};
constinit std::array<Original, names.size()> originals{};

void detach_arrays_in(AddressRange block, bool keeps_contents) {
  if (Runtime::get().attached().over({block}).empty()) return;
  on_large_stack([&] {
    ResidentAccess access;
    for (resident::Field found; !(found = access.arrays().over({block})).empty();) {
      static constinit std::atomic<bool> has_warned{false};
      const AddressRange whole = found[0]->field();
      if (!has_warned.exchange(true)) {
        log(LogLevel::warn,
            fmt::format(
                "the array attached at {} was freed without fftlift_release, and is now detached",
                fmt::ptr(whole.data())));
      }
      const resident::Field field = access.arrays().over({whole});
      const bool is_all_freed = block.contains(whole) && !keeps_contents;
      is_all_freed ? access.arrays().detach(field)
                   : static_cast<void>(succeeds([&] { access.release(field); }));
    }
  });
}

template <std::size_t index>
void* stand_in(void* memory, std::size_t second, std::size_t third) {
  const Original& original = originals[index];
  if (memory != nullptr && resident::attached_arrays.load(std::memory_order_relaxed) > 0 &&
      !is_shielded()) {
    constexpr bool unmaps = names[index] == "munmap";
    const std::size_t size = unmaps ? second : original.block_size.load()(memory);
    if (unmaps || size >= resident::smallest_attached) {
      succeeds([&] {
        detach_arrays_in(AddressRange::of(memory, {static_cast<Index>(size)}),
                         names[index].starts_with("realloc"));
      });
    }
  }
  return original.function.load()(memory, second, third);
}

template <std::size_t... indices>
std::array<Release*, names.size()> all_stand_ins(std::index_sequence<indices...> /*each*/) {
  return {stand_in<indices>...};
}

// Returns, for each name, whether only one object defines it. The C++ library's delete ends in
// free, so it is watched only where an allocator has its own.
std::array<bool, names.size()> find_originals() {
  std::array<int, names.size()> definitions{};
  for_each_object([&](const LoadedObject& object) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      void* function = object.find(names[i]);
      if (function == nullptr || definitions[i]++ > 0) continue;
      originals[i].block_size = reinterpret_cast<BlockSize*>(object.find("malloc_usable_size"));
      if (originals[i].block_size != nullptr || names[i] == "munmap")
        originals[i].function = reinterpret_cast<Release*>(function);
    }
  });
  std::array<bool, names.size()> is_unique{};
  std::ranges::transform(definitions, is_unique.begin(), [](int count) { return count == 1; });
  return is_unique;
}

void bind_imports(const LoadedObject& object, const std::array<bool, names.size()>& is_unique) {
  // An allocator may call its own functions under its locks.
  if (object.is_fftlift() || object.is_backend() || object.find("malloc") != nullptr) return;
  const auto stand_ins = all_stand_ins(std::make_index_sequence<names.size()>{});
  std::array<LoadedObject::Binding, 2 * names.size()> bindings{};
  std::size_t count = 0;
  object.for_each_import(
      [&](const LoadedObject::Import& import) {
        const auto i =
            static_cast<std::size_t>(std::ranges::find(names, import.name) - names.begin());
        if (i == names.size() || originals[i].function == nullptr || count == bindings.size())
          return;
        const void* bound = __atomic_load_n(import.slot, __ATOMIC_RELAXED);
        // A library that was opened with RTLD_DEEPBIND may be about to bind to another definition.
        const bool will_bind =
            import.is_call && object.contains(bound) && (is_unique[i] || object.path().empty());
        if (will_bind || bound == reinterpret_cast<void*>(originals[i].function.load()))
          bindings[count++] = {import.slot, reinterpret_cast<void*>(stand_ins[i])};
      },
      LoadedObject::Names::all);
  object.bind(std::span(bindings).first(count));
}

}  // namespace

void watch_frees_if_needed() {
  bool may_attach = false;
  for_each_object([&](const LoadedObject& object) {
    may_attach = may_attach || object.lacks_any([](const char* name) {
      return std::string_view(name) == "fftlift_attach";
    });
  });
  if (may_attach) watch_frees();
}

void watch_frees() {
  with_objects_fixed([](LoadCounts counts) {
    static constinit LoadCounts seen;
    if (std::exchange(seen, counts) == counts) return;
    const auto is_unique = find_originals();
    for_each_object([&](const LoadedObject& object) { bind_imports(object, is_unique); });
  });
}

}  // namespace fftlift::abi
