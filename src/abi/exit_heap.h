#pragma once

namespace fftlift::abi {

// While this is on, the thread's `new` and `delete` leave malloc alone, since a signal handler that
// exits may have interrupted it. Nothing is freed, and nothing that is made may be deleted later.
void use_exit_heap(bool on);

}  // namespace fftlift::abi
