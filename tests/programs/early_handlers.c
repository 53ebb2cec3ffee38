/* The first thing that the process runs, so these fork handlers come before any library's. */
#include <string.h>

void register_early_fork_handlers(void);

static void start(int argc, char** argv, char** environment) {
  (void)environment;
  if (argc > 2 && strcmp(argv[2], "early") == 0) register_early_fork_handlers();
}

__attribute__((used, section(".preinit_array"))) static void (*first)(int, char**, char**) = start;
