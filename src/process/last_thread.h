#pragma once

namespace fftlift {

// A process whose main() ends with pthread_exit lives until its last thread has ended, and CUDA's
// threads never do. If there are any such threads, this starts one more, which calls exit(0) once
// none of the program's own is left. Throws std::system_error.
void exit_after_last_program_thread();

}  // namespace fftlift
