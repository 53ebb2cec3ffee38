// A program with one thread, whose allocator is slow on any other. It forks after each transform,
// and counts the children that were copied while another thread was inside the allocator.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <fftw3.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void glibc_free(void* memory) __asm__("__libc_free");

static atomic_int inside;

void free(void* memory) {
  if (syscall(SYS_gettid) != getpid()) {
    ++inside;
    usleep(4000);
    --inside;
  }
  glibc_free(memory);
}

int main(void) {
  int caught = 0;
  for (int length = 1 << 14; length <= 1 << 18; length *= 2) {
    fftw_complex* array = fftw_alloc_complex((size_t)length);
    fftw_plan plan = fftw_plan_dft_1d(length, array, array, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int turn = 0; turn < 3; ++turn) {
      fftw_execute(plan);
      int status = 0;
      if (fork() == 0) _exit(inside);
      wait(&status);
      caught += status != 0;
    }
    fftw_destroy_plan(plan);
    fftw_free(array);
  }
  printf("caught %d\n", caught);
  return 0;
}
