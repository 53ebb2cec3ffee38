// Running a program so that its signals and its exit status are as if fftlift were not there.
#pragma once

namespace fftlift::cli {

// `command` ends with a null pointer. If it cannot be run, the statuses are the shell's.
[[noreturn]] void become(char** command);

struct Ending {
  int status = 0;            // as waitpid gives it
  bool was_stopped = false;  // by a signal, even if the program caught it and exited
};

// Runs it as a child, and passes signals on.
Ending supervise(char** command);

// Returns the shell's status for that signal, if it does not end this process.
int die_of(int signal);

}  // namespace fftlift::cli
