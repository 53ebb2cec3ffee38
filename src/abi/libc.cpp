// The few functions of the C library that fftlift stands in front of. Each ends in the real one.
//
// Sanitizers and allocators call them before they, or this library, are ready. And dlsym must jump
// to the real one, which finds RTLD_NEXT from its return address. So this file is always optimised,
// never sanitised, and does nothing on the usual path but compare its arguments.
#include <dlfcn.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "abi/callers.h"
#include "abi/notices.h"
#include "process/exits.h"
#include "process/shield.h"
#include "system/host.h"
#include "system/linux.h"

namespace {

using fftlift::abi::Word;
using fftlift::kernel::install_guard;
using fftlift::kernel::process_madvise_call;

// Variadic functions take integers in the same registers as others do, on x86-64 and AArch64.
using SystemCall = Word(Word, Word, Word, Word, Word, Word, Word);
using Lookup = void*(void*, const char*);

#ifdef __x86_64__
constexpr const char* first_glibc = "GLIBC_2.2.5";
#else
constexpr const char* first_glibc = "GLIBC_2.17";
#endif

template <class Function>
class Next {
 public:
  explicit constexpr Next(const char* name) : name_(name) {}

  Function* get() {
    void* address = __atomic_load_n(&address_, __ATOMIC_RELAXED);
    return reinterpret_cast<Function*>(address != nullptr ? address : find());
  }

 private:
  [[gnu::noinline]] void* find() {
    auto* lookup = reinterpret_cast<Lookup*>(dlvsym(RTLD_NEXT, "dlsym", first_glibc));
    void* address = lookup(RTLD_NEXT, name_);
    __atomic_store_n(&address_, address, __ATOMIC_RELAXED);
    return address;
  }

  const char* name_;
  void* address_ = nullptr;
};

constinit Next<Lookup> next_dlsym("dlsym");
constinit Next<fftlift::RegisterExitHandler> next_atexit("__cxa_atexit");
constinit Next<SystemCall> next_ioctl("ioctl");
constinit Next<SystemCall> next_madvise("madvise");
constinit Next<SystemCall> next_mremap("mremap");
constinit Next<SystemCall> next_syscall("syscall");

// Whether a call can touch the watch on pinned arrays. The kernel reads these arguments as ints.
constexpr bool concerns_pins(Word number, Word second, Word third, Word fourth) {
  return number == SYS_mremap ||
         (number == SYS_ioctl && static_cast<unsigned>(second) == UFFDIO_REGISTER) ||
         (number == SYS_madvise && static_cast<int>(third) == install_guard) ||
         (number == process_madvise_call && static_cast<int>(fourth) == install_guard);
}

// `real` takes the system call's arguments, after its number if `is_numbered`.
[[gnu::noinline]] Word watched_call(SystemCall* real, bool is_numbered, Word number, Word a, Word b,
                                    Word c, Word d, Word e) {
  return fftlift::abi::call_beside_pins(number, {a, b, c, d, e}, [&] {
    return is_numbered ? real(number, a, b, c, d, e, 0) : real(a, b, c, d, e, 0, 0);
  });
}

constinit bool is_ready = false;

// Looking them up at their first call could wait for the loader, or be in a signal handler.
[[gnu::constructor]] void find_next_definitions() {
  next_dlsym.get();
  next_atexit.get();
  for (auto* next : {&next_ioctl, &next_madvise, &next_mremap, &next_syscall}) next->get();
  is_ready = true;
}

}  // namespace

// By their assembler names, as the C library's headers declare them with other types, and as
// noexcept, which would prevent the jump.
#define STAND_IN(Result, name, parameters)                     \
  extern "C" Result stand_in_##name parameters __asm__(#name); \
  Result stand_in_##name parameters

// Programs that load FFTW by handle get their functions here, and a CUDA runtime gets the driver's.
STAND_IN(void*, dlsym, (void* handle, const char* name)) {
  if (handle != RTLD_NEXT && is_ready && fftlift::abi::before_lookup(handle, name)) {
    return fftlift::abi::routed_symbol(handle, name, next_dlsym.get()(handle, name),
                                       __builtin_return_address(0));
  }
  return next_dlsym.get()(handle, name);
}

// A library calls this, if it exists, before its constructors, which may already use FFTW's
// imports. The first call so comes before OpenMP's constructor has bound the main thread.
STAND_IN(void, __gmon_start__, ()) {
  static constinit bool has_cores = false;
  if (is_ready) return fftlift::abi::after_loading();
  if (!has_cores) sched_getaffinity(0, sizeof fftlift::cores_at_load, &fftlift::cores_at_load);
  has_cores = true;
#ifndef FFTLIFT_SANITIZED  // whose runtime may not be ready
  fftlift::abi::bind_before_constructors();
#endif
}

// CUDA registers the handlers that tear it down here.
STAND_IN(int, __cxa_atexit, (void (*handler)(void*), void* argument, void* library)) {
  if (fftlift::has_exit_handler && fftlift::is_shielded())
    return fftlift::register_guarded(next_atexit.get(), handler, argument, library);
  return next_atexit.get()(handler, argument, library);
}

// The program may want a userfaultfd of its own on memory that fftlift watches.
STAND_IN(Word, ioctl, (Word descriptor, Word request, Word argument)) {
  if (concerns_pins(SYS_ioctl, request, 0, 0))
    return watched_call(next_ioctl.get(), false, SYS_ioctl, descriptor, request, argument, 0, 0);
  return next_ioctl.get()(descriptor, request, argument, 0, 0, 0, 0);
}

// Installing a guard drops pages without telling a userfaultfd.
STAND_IN(Word, madvise, (Word start, Word length, Word advice)) {
  if (concerns_pins(SYS_madvise, 0, advice, 0))
    return watched_call(next_madvise.get(), false, SYS_madvise, start, length, advice, 0, 0);
  return next_madvise.get()(start, length, advice, 0, 0, 0, 0);
}

// Older C libraries have no function for this one.
STAND_IN(Word, process_madvise, (Word process, Word ranges, Word count, Word advice, Word flags)) {
  return watched_call(next_syscall.get(), true, process_madvise_call, process, ranges, count,
                      advice, flags);
}

// Watching a mapping keeps it from merging with its neighbour, and mremap refuses to span two.
STAND_IN(Word, mremap, (Word start, Word length, Word new_length, Word flags, Word target)) {
  return watched_call(next_mremap.get(), false, SYS_mremap, start, length, new_length, flags,
                      target);
}

STAND_IN(Word, syscall, (Word number, Word a, Word b, Word c, Word d, Word e, Word f)) {
  if (concerns_pins(number, b, c, d))
    return watched_call(next_syscall.get(), true, number, a, b, c, d, e);
  return next_syscall.get()(number, a, b, c, d, e, f);
}

// AddressSanitizer asks this before it would refuse to run behind a preloaded library.
STAND_IN(const char*, __asan_default_options, ()) { return "verify_asan_link_order=0"; }
