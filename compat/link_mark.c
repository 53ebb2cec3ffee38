/* Linked into a program with -lfftw3_omp or -lfftw3_threads. The name that it imports tells fftlift
 * which of the two to load. It is listed as a constructor, since no linker drops those.
 */
void MARK(void);

__attribute__((used, section(".init_array"))) static void (*mark)(void) = MARK;
