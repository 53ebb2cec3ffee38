#include "abi/notices.h"

#include <dlfcn.h>
#include <linux/userfaultfd.h>
#include <sys/syscall.h>

#include <cctype>
#include <cerrno>

#include "abi/callers.h"
#include "abi/fftw_strings.h"
#include "abi/libc_imports.h"
#include "abi/mpi_planners.h"
#include "process/shield.h"
#include "runtime/runtime.h"
#include "system/linux.h"
#include "transfer/split_mappings.h"

namespace fftlift::abi {
namespace {

// Such as cuInit or cudaMalloc.
bool is_cuda_name(std::string_view name) {
  const std::size_t prefix = name.starts_with("cuda") ? 4 : 2;
  return name.starts_with("cu") && name.size() > prefix &&
         std::isupper(static_cast<unsigned char>(name[prefix])) != 0;
}

void look_at_libraries(bool program_uses_cuda) {
  // A wrapper of any C function that is called from here may look up the real one with dlsym.
  thread_local bool is_looking = false;
  if (std::exchange(is_looking, true)) return;
  if (program_uses_cuda) PinCache::note_program_uses_cuda();
  if (const ForkDelay delay; program_uses_cuda || has_new_libraries()) {
    shielded([] {
      try {
        has_bound_libc_imports() ? bind_libc_imports() : bind_new_libraries();
        if (Runtime* runtime = Runtime::find()) runtime->lifecycle().unpin(true);
      } catch (const std::exception& error) {
        log(LogLevel::info, error.what());
      }
    });
  }
  is_looking = false;
}

}  // namespace

// Neither concerns what fftlift, or CUDA on its behalf, loads and looks up.
void after_loading() {
  if (!is_shielded()) look_at_libraries(false);
}

bool before_lookup(void* handle, const char* name) {
  if (is_shielded()) return false;
  if (handle != RTLD_DEFAULT) look_at_libraries(is_cuda_name(name));
  // Python's package lifts what it was asked to, and no other user of FFTW.
  return !has_bound_libc_imports() &&
         (entry_point_named(name) != nullptr || is_mpi_planner(name) || is_fftw_string(name));
}

Word call_beside_pins(Word number, const std::array<Word, 5>& arguments, FunctionRef<Word()> real) {
  const Word result = real();
  PageWatch* watch = PageWatch::find();
  if (watch == nullptr || is_shielded()) return result;
  const auto failed_with = [&](int error) {
    return static_cast<int>(result) == -1 && errno == error;
  };
  // For madvise and mremap.
  const auto range = AddressRange::of(reinterpret_cast<void*>(arguments[0]), {arguments[1]});
  if (number == SYS_madvise) {
    watch->note_change(range);
  } else if (number == kernel::process_madvise_call) {
    watch->note_change({0, UINTPTR_MAX});
  } else if (number == SYS_ioctl && failed_with(EBUSY)) {
    const uffdio_range wanted = reinterpret_cast<const uffdio_register*>(arguments[2])->range;
    shielded([&] { watch->give_up({wanted.start, wanted.start + wanted.len}); });
    return real();
  } else if (number == SYS_mremap && failed_with(EFAULT)) {
    std::byte* moved = nullptr;
    shielded([&] {
      moved = remap_in_pieces(range, {arguments[2]}, static_cast<int>(arguments[3]),
                              reinterpret_cast<std::byte*>(arguments[4]));
    });
    if (moved != nullptr) return reinterpret_cast<Word>(moved);
  }
  return result;
}

}  // namespace fftlift::abi
