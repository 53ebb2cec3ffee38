#include "abi/libc_imports.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/cuda_libraries.h"
#include "process/exits.h"
#include "process/objects.h"
#include "process/shield.h"

namespace fftlift::abi {
namespace {

constexpr std::array<std::string_view, 6> watched_calls{"dlsym",           "ioctl",  "madvise",
                                                        "process_madvise", "mremap", "syscall"};
using StandIns = std::array<void*, watched_calls.size()>;

constinit std::atomic<bool> has_bound{false};

// Null where another library stands in front of the C library, as ours would bypass it.
StandIns find_stand_ins() {
  StandIns stand_ins{};
  std::array<bool, watched_calls.size()> is_taken{};
  bool has_passed_libc = false;
  for_each_object([&](const LoadedObject& object) {
    has_passed_libc = has_passed_libc || object.soname() == "libc.so.6";
    for (std::size_t i = 0; i < watched_calls.size(); ++i) {
      if (!has_passed_libc && object.soname() != "libdl.so.2" &&
          object.find(watched_calls[i]) != nullptr)
        is_taken[i] = true;
      if (object.contains(&has_bound) && !is_taken[i]) stand_ins[i] = object.find(watched_calls[i]);
    }
  });
  return stand_ins;
}

void bind_imports(const LoadedObject& object, const StandIns& stand_ins) {
  if (object.is_fftlift() || object.is_backend() || is_cuda_library(object.soname()) ||
      !object.lacks_any(
          [](const char* name) { return std::ranges::contains(watched_calls, name); }))
    return;
  object.for_each_import([&](const LoadedObject::Import& import) {
    const auto i = static_cast<std::size_t>(std::ranges::find(watched_calls, import.name) -
                                            watched_calls.begin());
    if (i < watched_calls.size() && stand_ins[i] != nullptr)
      object.bind({{{import.slot, stand_ins[i]}}});
  });
}

}  // namespace

void bind_libc_imports() {
  static constinit std::atomic<bool> is_needless{false};
  if (is_needless) return;
  succeeds([] {
    with_objects_fixed([](LoadCounts counts) {
      static constinit LoadCounts seen;
      const std::size_t new_objects = counts.loads - std::exchange(seen, counts).loads;
      if (!has_bound) is_needless = guards_exit_handlers();
      if (new_objects == 0 || is_needless) return;
      has_bound = true;
      const StandIns stand_ins = find_stand_ins();
      const std::size_t count = count_objects();
      for_each_object([&](const LoadedObject& object) { bind_imports(object, stand_ins); },
                      count - std::min(count, new_objects));
    });
  });
}

bool has_bound_libc_imports() { return has_bound; }

}  // namespace fftlift::abi
