// What the library does as it is loaded, and after the program's exit handlers.
#include "abi/callers.h"
#include "abi/exit_heap.h"
#include "runtime/runtime.h"

namespace fftlift::abi {
namespace {

[[gnu::constructor]] void begin() {
  handle_forks();
  bind_first_libraries();
}

// After the program's own exit handlers and static destructors, which may still execute plans.
[[gnu::destructor]] void write_reports() {
  if (Runtime::find() == nullptr) return;
  use_exit_heap(is_in_signal_handler());
  Runtime::finish();
  use_exit_heap(false);
}

}  // namespace
}  // namespace fftlift::abi
