// What programs do to an array that fftlift may have pinned.
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstring>

#include "cases.h"

namespace {

constexpr int array_length = 1 << 14;
constexpr std::size_t array_size = sizeof(fftw_complex) * array_length;
constexpr int writable = PROT_READ | PROT_WRITE;

char* map(std::size_t bytes, int protection = writable, char* at = nullptr) {
  return static_cast<char*>(mmap(
      at, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED : 0), -1, 0));
}

// Often enough for it to be pinned.
void transform(const char* label, char* array, int turns = 8) {
  static double height = 0;
  auto* numbers = reinterpret_cast<fftw_complex*>(array);
  fftw_plan plan = fftw_plan_dft_1d(array_length, numbers, numbers, FFTW_FORWARD, quick);
  bool right = true;
  for (int turn = 0; turn < turns; ++turn) {
    std::memset(array, 0, array_size);
    numbers[0][0] = ++height;
    fftw_execute(plan);
    right = right && std::all_of(numbers, numbers + array_length, [](const double* bin) {
              return std::abs(bin[0] - height) < 1e-9;
            });
  }
  fftw_destroy_plan(plan);
  insist(label, right);
}

// An arena reserves addresses, commits them bit by bit, and at last outgrows them.
void growing_arena() {
  for (const bool by_mprotect : {true, false}) {
    for (const bool in_place : {true, false}) {
      char* arena = map(8 * array_size, PROT_NONE);
      for (std::size_t part = 0; part < 3; ++part) {
        char* next = arena + part * array_size;
        by_mprotect ? static_cast<void>(mprotect(next, array_size, writable))
                    : static_cast<void>(map(array_size, writable, next));
        transform("part", next, 16);
        next[5] = static_cast<char>('a' + part);
      }
      if (in_place) munmap(arena + 3 * array_size, 5 * array_size);
      auto* grown = static_cast<char*>(
          mremap(arena, 3 * array_size, 6 * array_size, in_place ? 0 : MREMAP_MAYMOVE));
      insist("grows", grown != MAP_FAILED);
      insist("keeps", grown[5] == 'a' && grown[array_size + 5] == 'b' &&
                          grown[2 * array_size + 5] == 'c' && grown[6 * array_size - 1] == 0);
      transform("grown", grown + array_size / 2);
      munmap(grown, 6 * array_size);
    }
  }
  char* holed = map(3 * array_size);
  munmap(holed + array_size, array_size);
  insist("refuses_a_hole",
         mremap(holed, 3 * array_size, 4 * array_size, MREMAP_MAYMOVE) == MAP_FAILED &&
             errno == EFAULT);
}

// As an MPI library's memory monitor does, here only after the array has been in use.
void own_userfaultfd() {
  for (const bool by_syscall : {false, true}) {
    char* array = map(array_size);
    transform("before", array, 16);
    constexpr int user_mode_only = 1;
    const auto watch = static_cast<int>(syscall(SYS_userfaultfd, user_mode_only));
    uffdio_api api{UFFD_API, 0, 0};
    uffdio_register request{
        {reinterpret_cast<std::uintptr_t>(array), array_size}, UFFDIO_REGISTER_MODE_WP, 0};
    insist("opens", ioctl(watch, UFFDIO_API, &api) == 0);
    insist("registers", (by_syscall ? syscall(SYS_ioctl, watch, UFFDIO_REGISTER, &request)
                                    : ioctl(watch, UFFDIO_REGISTER, &request)) == 0);
    madvise(array, array_size, MADV_DONTNEED);
    transform("after", array);
    close(watch);
  }
}

void guard_pages() {
  constexpr int install = 102;
  constexpr int remove = 103;
  char* array = map(array_size);
  for (const bool by_syscall : {false, true}) {
    transform("before", array, 16);
    state("installs", by_syscall ? syscall(SYS_madvise, array + 8192, 4096, install)
                                 : madvise(array + 8192, 4096, install));
    madvise(array + 8192, 4096, remove);
    transform("after", array);
  }
}

// Loads the CUDA runtime, or a stand-in for the driver, only once its array has been in use.
void late_cuda() {
  char* array = map(array_size);
  transform("before", array);
  void* library = dlopen(case_argument, RTLD_NOW);
  insist("loads", library != nullptr);
  if (void* pin = dlsym(library, "cudaHostRegister")) {
    insist("pins", reinterpret_cast<int (*)(void*, std::size_t, unsigned)>(pin)(
                       array, array_size / 2, 0) == 0);
  }
  transform("after", array, 20);
}

}  // namespace

Cases memory_cases() {
  return {{"growing_arena", growing_arena},
          {"own_userfaultfd", own_userfaultfd},
          {"guard_pages", guard_pages},
          {"late_cuda", late_cuda}};
}
