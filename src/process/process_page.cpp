#include "process/process_page.h"

#include <sys/mman.h>

#include "core/log.h"
#include "process/loader_lock.h"
#include "process/threads.h"

namespace fftlift {

bool Barrier::close(Seconds patience) {
  ++events;
  sleep_until([&] { return inside <= 0 || is_loader_busy(); }, patience);
  return inside <= 0;
}

ProcessPage& process_page() {
  static constinit std::atomic<void*> page{nullptr};
  void* known = page.load(std::memory_order_acquire);
  if (known != nullptr) return *static_cast<ProcessPage*>(known);
  void* fresh = mmap(nullptr, sizeof(ProcessPage), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (fresh == MAP_FAILED) stop_process("out of memory");
  madvise(fresh, sizeof(ProcessPage), MADV_WIPEONFORK);
  if (!page.compare_exchange_strong(known, fresh)) munmap(fresh, sizeof(ProcessPage));
  return *static_cast<ProcessPage*>(page.load());
}

}  // namespace fftlift
