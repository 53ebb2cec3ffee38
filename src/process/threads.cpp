#include "process/threads.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <system_error>

#include "process/forks.h"
#include "process/process_page.h"
#include "process/shield.h"

namespace fftlift {
namespace {

constexpr Bytes helper_stack = 8_MiB;
// cuFFT's planning overflows 32 KiB, and was seen to fit in 64.
constexpr Bytes stack_for_cuda = 256_KiB;

struct Start {
  const char* name;
  std::function<void()> work;
  bool is_detached = false;
  void (*afterwards)() = nullptr;
};

void* run_helper(void* argument) {
  std::unique_ptr<Start> start(static_cast<Start*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  process_page().fork.leave();
  shielded(start->work);
  if (start->afterwards != nullptr) start->afterwards();
  if (start->is_detached) end_between_forks([&] { start.reset(); });
  return nullptr;
}

pthread_t create_thread(Start settings) {
  auto start = std::make_unique<Start>(std::move(settings));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, helper_stack.size());
  if (start->is_detached) pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  int error = 0;
  // It inherits the mask, so it cannot take a signal even at its start.
  shielded([&] {
    Start* passed = start.release();
    ++process_page().fork.inside;
    error = pthread_create(&thread, &attributes, run_helper, passed);
    if (error == 0) return;
    process_page().fork.leave();
    start.reset(passed);
  });
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting a thread");
  return thread;
}

AddressRange own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return AddressRange::of(lowest, {static_cast<Index>(size)});
}

}  // namespace

HelperThread::HelperThread(const char* name, std::function<void()> work)
    : thread_(create_thread({name, std::move(work)})) {}

void HelperThread::join() {
  if (thread_ != pthread_t{}) pthread_join(std::exchange(thread_, {}), nullptr);
}

void start_detached(const char* name, std::function<void()> work, void (*afterwards)()) {
  create_thread({name, std::move(work), true, afterwards});
}

bool has_large_stack() {
  thread_local const AddressRange stack = own_stack();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return stack.contains({here - stack_for_cuda.size(), here});
}

void on_large_stack(FunctionRef<void()> work) {
  if (has_large_stack()) return work();
  std::exception_ptr error;
  HelperThread("fftlift-call", [&] {
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
  }).join();
  if (error) std::rethrow_exception(error);
}

pid_t thread_id() {
  thread_local struct {
    pid_t process = 0;
    pid_t thread = 0;
  } known;
  if (const pid_t process = process_id(); known.process != process) {
    known = {process, static_cast<pid_t>(syscall(SYS_gettid))};
  }
  return known.thread;
}

bool sleep_until(FunctionRef<bool()> condition, Seconds patience) {
  constexpr Seconds spin_time{20e-6};
  constexpr Seconds longest_nap{1e-3};
  for (const Stopwatch waited; !condition();) {
    const Seconds time = waited.elapsed();
    if (time >= patience) return false;
    if (time < spin_time) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(time / 16, longest_nap));
    }
  }
  return true;
}

}  // namespace fftlift
