/* An ordinary fftw_mpi program: distributed CASE [NUMBER...]. The first rank prints all results.
 * It is C, so that it builds against any MPI and its C++ library. */
#include <fftw3-mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fftlift/fftlift.h"

#pragma weak fftlift_attach
#pragma weak fftlift_scale
#pragma weak fftlift_release

#ifdef SINGLE
#define FFTW(name) fftwf_##name
#define REAL_NAME "float"
typedef float Real;
#else
#define FFTW(name) fftw_##name
#define REAL_NAME "double"
typedef double Real;
#endif
typedef FFTW(complex) Complex;
typedef FFTW(plan) Plan;

enum Kind { C2C, R2C, C2R, R2R };
enum { MOST_AXES = 4, GUARD = 64, MOST_RANKS = 64 };

typedef struct {
  enum Kind kind;
  int rank;
  ptrdiff_t n[MOST_AXES];
  ptrdiff_t howmany;
  ptrdiff_t block[2]; /* of the input and the output */
  int sign;
  fftw_r2r_kind kinds[MOST_AXES];
  unsigned flags;
  bool in_place;
  int form; /* of the planner: 0 for the advanced one, 1 for any rank, 2 for one rank */
  MPI_Comm comm;
} Problem;

/* One rank's arrays. */
typedef struct {
  Real* in;
  Real* out;
  ptrdiff_t room;
  ptrdiff_t reals[2]; /* of the input and the output, with their padding */
} Slabs;

static unsigned long long state = 1;

static int draw(int count) {
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return count > 0 ? (int)((state >> 33U) % (unsigned)count) : 0;
}

static int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

static void require(bool holds, const char* what) {
  if (holds) return;
  (void)fprintf(stderr, "failed: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Collective over all ranks. */
static void show(const char* label, const Real* own, ptrdiff_t count) {
  int counts[MOST_RANKS];
  int starts[MOST_RANKS + 1] = {0};
  const int bytes = (int)(count * (ptrdiff_t)sizeof(Real));
  const int ranks = size_of(MPI_COMM_WORLD);
  MPI_Allgather(&bytes, 1, MPI_INT, counts, 1, MPI_INT, MPI_COMM_WORLD);
  for (int i = 0; i < ranks; ++i) starts[i + 1] = starts[i] + counts[i];
  Real* all = malloc((size_t)starts[ranks] + 1);
  MPI_Gatherv(own, bytes, MPI_BYTE, all, counts, starts, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank_in(MPI_COMM_WORLD) == 0) {
    /* A large result is summed in runs. */
    const size_t total = (size_t)starts[ranks] / sizeof(Real);
    const size_t run = total / 2000 + 1;
    printf(REAL_NAME " %s", label);
    for (size_t first = 0; first < total; first += run) {
      long double sum = 0;
      for (size_t i = first; i < first + run && i < total; ++i)
        sum += all[i] * (long double)(i % 7 + 1);
      printf(" %.17Lg", sum);
    }
    puts("");
  }
  free(all);
}

static bool is_transposed(const Problem* p, int side) {
  return (p->flags & (side == 0 ? FFTW_MPI_TRANSPOSED_IN : FFTW_MPI_TRANSPOSED_OUT)) != 0;
}

static ptrdiff_t stored_length(const Problem* p, int axis) {
  const bool is_halved = axis == p->rank - 1 && (p->kind == R2C || p->kind == C2R);
  return is_halved ? p->n[axis] / 2 + 1 : p->n[axis];
}

static Slabs allocate(const Problem* p) {
  const ptrdiff_t width = p->kind == R2R ? 1 : 2;
  ptrdiff_t n[MOST_AXES] = {0};
  ptrdiff_t total = p->howmany * width;
  for (int axis = 0; axis < p->rank; ++axis) total *= n[axis] = stored_length(p, axis);
  Slabs slabs = {};
  for (int side = 0; side < 2; ++side) {
    const int axis = is_transposed(p, side);
    ptrdiff_t blocks[2] = {0, 0};
    ptrdiff_t counts[2];
    ptrdiff_t starts[2];
    blocks[is_transposed(p, 1 - side)] = p->block[1 - side];
    blocks[axis] = p->block[side];
    const ptrdiff_t room = width * FFTW(mpi_local_size_many_transposed)(
                                       p->rank, n, p->howmany, blocks[0], blocks[1], p->comm,
                                       counts, starts, counts + 1, starts + 1);
    if (room > slabs.room) slabs.room = room;
    /* That call takes a block as long as the second axis to mean natural order. */
    if (blocks[axis] >= n[axis] && rank_in(p->comm) > 0) counts[axis] = 0;
    slabs.reals[side] = total / n[axis] * counts[axis];
  }
  /* With given blocks, FFTW itself may write past the size that it gave. */
  if (p->block[0] > 0 || p->block[1] > 0) slabs.room = total * 2;
  slabs.in = FFTW(alloc_real)((size_t)slabs.room + GUARD);
  slabs.out = p->in_place ? slabs.in : FFTW(alloc_real)((size_t)slabs.room + GUARD);
  for (ptrdiff_t i = 0; i < slabs.room + GUARD; ++i) slabs.in[i] = slabs.out[i] = 7;
  return slabs;
}

static void release(Slabs slabs) {
  for (ptrdiff_t i = slabs.room; i < slabs.room + GUARD; ++i)
    require(slabs.in[i] == 7 && slabs.out[i] == 7, "nothing is written past local_size");
  if (slabs.out != slabs.in) FFTW(free)(slabs.out);
  FFTW(free)(slabs.in);
}

static Real number_at(ptrdiff_t i, int round) {
  const ptrdiff_t mixed = i % 4093 * (i % 1021) + i + 131L * rank_in(MPI_COMM_WORLD) + 17L * round;
  return (Real)(mixed % 211) / 128 - 1;
}

static void fill(Slabs slabs, int round) {
  for (ptrdiff_t i = 0; i < slabs.reals[0]; ++i) slabs.in[i] = number_at(i, round);
}

static void show_output(const char* label, const Problem* p, Slabs slabs) {
  const ptrdiff_t pitch = 2 * stored_length(p, p->rank - 1) * p->howmany;
  for (ptrdiff_t i = 0; i < slabs.reals[1] && p->kind == C2R; ++i) {
    if (i % pitch >= p->n[p->rank - 1] * p->howmany) slabs.out[i] = 0;
  }
  show(label, slabs.out, slabs.reals[1]);
}

#define PLAN(name, ...)                                                                            \
  (p->form == 0                                                                                    \
       ? FFTW(mpi_plan_many_##name)(p->rank, n, p->howmany, p->block[0], p->block[1], __VA_ARGS__) \
   : p->form == 1 ? FFTW(mpi_plan_##name)(p->rank, n, __VA_ARGS__)                                 \
   : p->rank == 2 ? FFTW(mpi_plan_##name##_2d)(n[0], n[1], __VA_ARGS__)                            \
                  : FFTW(mpi_plan_##name##_3d)(n[0], n[1], n[2], __VA_ARGS__))

static Plan make_r2r(const Problem* p, Real* in, Real* out) {
  const ptrdiff_t* n = p->n;
  const fftw_r2r_kind* k = p->kinds;
  if (p->form == 0)
    return FFTW(mpi_plan_many_r2r)(p->rank, n, p->howmany, p->block[0], p->block[1], in, out,
                                   p->comm, k, p->flags);
  if (p->form == 1) return FFTW(mpi_plan_r2r)(p->rank, n, in, out, p->comm, k, p->flags);
  if (p->rank == 2)
    return FFTW(mpi_plan_r2r_2d)(n[0], n[1], in, out, p->comm, k[0], k[1], p->flags);
  return FFTW(mpi_plan_r2r_3d)(n[0], n[1], n[2], in, out, p->comm, k[0], k[1], k[2], p->flags);
}

static Plan make_plan(const Problem* p, Slabs s) {
  const ptrdiff_t* n = p->n;
  if (p->kind == C2C) return PLAN(dft, (Complex*)s.in, (Complex*)s.out, p->comm, p->sign, p->flags);
  if (p->kind == R2C) return PLAN(dft_r2c, s.in, (Complex*)s.out, p->comm, p->flags);
  if (p->kind == C2R) return PLAN(dft_c2r, (Complex*)s.in, s.out, p->comm, p->flags);
  return make_r2r(p, s.in, s.out);
}

static void execute_on(Plan plan, const Problem* p, Slabs s) {
  if (p->kind == C2C) FFTW(mpi_execute_dft)(plan, (Complex*)s.in, (Complex*)s.out);
  if (p->kind == R2C) FFTW(mpi_execute_dft_r2c)(plan, s.in, (Complex*)s.out);
  if (p->kind == C2R) FFTW(mpi_execute_dft_c2r)(plan, (Complex*)s.in, s.out);
  if (p->kind == R2R) FFTW(mpi_execute_r2r)(plan, s.in, s.out);
}

static Problem cube(enum Kind kind, ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2) {
  return (Problem){kind,
                   3,
                   {n0, n1, n2},
                   1,
                   .sign = FFTW_FORWARD,
                   .flags = FFTW_ESTIMATE,
                   .comm = MPI_COMM_WORLD};
}

/* Only the blocks depend on the communicator, and they take the same number of draws on any. */
static Problem draw_problem(MPI_Comm comm, int longest) {
  Problem p = {.kind = (enum Kind)draw(4), .rank = 2 + draw(3), .howmany = 1, .comm = comm};
  for (int axis = 0; axis < p.rank; ++axis) {
    p.n[axis] = 2 + draw(axis < 2 ? longest * (p.rank == 2 ? 4 : 1) : longest / p.rank);
    p.kinds[axis] = (fftw_r2r_kind)draw(11);
  }
  p.sign = draw(2) == 0 ? FFTW_FORWARD : FFTW_BACKWARD;
  p.in_place = draw(2) == 0;
  p.flags = draw(8) == 0 && longest < 20 ? FFTW_MEASURE : FFTW_ESTIMATE;
  if (p.kind != R2C && draw(3) == 0) p.flags |= FFTW_MPI_TRANSPOSED_IN;
  if (p.kind != C2R && draw(3) == 0) p.flags |= FFTW_MPI_TRANSPOSED_OUT;
  p.form = draw(2) == 0 ? 0 : 1 + draw(p.rank < 4 ? 2 : 1);
  if (p.form > 0) return p;
  p.howmany = 1 + draw(3);
  for (int side = 0; side < 2; ++side) {
    const ptrdiff_t length = stored_length(&p, is_transposed(&p, side));
    if (draw(2) == 0) p.block[side] = (length + size_of(comm) - 1) / size_of(comm) + draw(4);
  }
  if (p.kind == C2R && !is_transposed(&p, 0)) p.block[1] = p.block[0];
  return p;
}

/* Each problem runs on its planned arrays and on others. A third are on two communicators at once.
 */
static void random_problems(const long* numbers) {
  state = (unsigned long long)numbers[0];
  for (int count = 0; count < numbers[1]; ++count) {
    const int rank = rank_in(MPI_COMM_WORLD);
    MPI_Comm comm = MPI_COMM_WORLD;
    if (draw(3) == 0) MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comm);
    const Problem p = draw_problem(comm, (int)numbers[2]);
    const Slabs slabs[2] = {allocate(&p), allocate(&p)};
    Plan plan = make_plan(&p, slabs[0]);
    if (comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
    for (int round = 0; round < 2; ++round) {
      fill(slabs[round], round);
      if (plan != nullptr) round == 0 ? FFTW(execute)(plan) : execute_on(plan, &p, slabs[round]);
      for (ptrdiff_t i = 0;
           i < slabs[round].reals[0] && !p.in_place && p.kind != C2R && p.kind != R2C; ++i)
        require(slabs[round].in[i] == number_at(i, round), "the input is kept");
      show_output("random", &p, slabs[round]);
      release(slabs[round]);
    }
    FFTW(destroy_plan)(plan);
  }
}

/* Its numbers are the kind, three lengths, 1 for in place, the executes, and seconds between them.
 */
static void repeat(const long* numbers) {
  Problem p = cube((enum Kind)numbers[0], numbers[1], numbers[2], numbers[3]);
  p.in_place = numbers[4] == 1;
  const Slabs slabs = allocate(&p);
  Plan plan = make_plan(&p, slabs);
  for (int round = 0; round < numbers[5]; ++round) {
    if (round > 0) sleep((unsigned)numbers[6]);
    fill(slabs, round);
    FFTW(execute)(plan);
    if (round + 2 >= numbers[5]) show_output("repeat", &p, slabs);
  }
  FFTW(destroy_plan)(plan);
  release(slabs);
}

static void run_once(const char* label, Plan plan, Slabs slabs, ptrdiff_t reals) {
  fill(slabs, 0);
  FFTW(execute)(plan);
  show(label, slabs.out, reals);
  FFTW(destroy_plan)(plan);
}

/* Three of these executes can run on a GPU, on each rank. The lengths suit 1, 2 or 4 ranks. */
static void other_calls(void) {
  Problem p = cube(C2C, 8, 8, 4);
  const Slabs slabs = allocate(&p);
  Complex* in = (Complex*)slabs.in;
  Complex* out = (Complex*)slabs.out;
  const ptrdiff_t reals = slabs.reals[0];
  run_once("row", FFTW(mpi_plan_dft_1d)(256, in, out, p.comm, FFTW_FORWARD, FFTW_ESTIMATE), slabs,
           reals);
  run_once("transpose",
           FFTW(mpi_plan_transpose)(32, 16, slabs.in, slabs.out, p.comm, FFTW_ESTIMATE), slabs,
           reals);
  run_once("own", FFTW(plan_dft_1d)((int)reals / 2, in, out, FFTW_BACKWARD, FFTW_ESTIMATE), slabs,
           reals);

  p.block[0] = 1;
  require(make_plan(&p, slabs) == nullptr, "blocks that are too small give no plan");
  p.block[0] = 0;
  p.flags = FFTW_WISDOM_ONLY;
  require(make_plan(&p, slabs) == nullptr, "there is no wisdom yet");
  p.flags = FFTW_MEASURE;
  run_once("measured", make_plan(&p, slabs), slabs, reals);
  FFTW(mpi_gather_wisdom)(p.comm);
  if (rank_in(p.comm) > 0) FFTW(forget_wisdom)();
  FFTW(mpi_broadcast_wisdom)(p.comm);
  p.flags = FFTW_WISDOM_ONLY;
  Plan wise = make_plan(&p, slabs);
  require(wise != nullptr, "the wisdom has come back");
  run_once("wise", wise, slabs, reals);
  release(slabs);
}

typedef struct {
  Problem problem;
  Slabs slabs;
  Plan plan;
} Task;

static void* execute_often(void* argument) {
  const Task* task = argument;
  for (int round = 0; round < 20; ++round) FFTW(execute)(task->plan);
  return nullptr;
}

static void two_threads(void) {
  Task tasks[2] = {{.problem = cube(C2C, 8, 6, 4)}, {.problem = cube(R2R, 5, 9, 7)}};
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) {
    tasks[i].slabs = allocate(&tasks[i].problem);
    tasks[i].plan = make_plan(&tasks[i].problem, tasks[i].slabs);
    fill(tasks[i].slabs, i);
  }
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], nullptr, execute_often, &tasks[i]);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], nullptr);
  for (int i = 0; i < 2; ++i) show_output("thread", &tasks[i].problem, tasks[i].slabs);
}

static void scale(Real* array, ptrdiff_t reals, Real factor) {
  if (fftlift_scale != nullptr) require(fftlift_scale(array, factor, 0) == FFTLIFT_OK, "scaling");
  for (ptrdiff_t i = 0; i < reals && fftlift_scale == nullptr; ++i) array[i] *= factor;
}

/* Without fftlift, the same arithmetic is done on the host. */
static void attached_arrays(void) {
  const Problem p = cube(C2C, 8, 8, 4);
  const Slabs slabs = allocate(&p);
  const ptrdiff_t reals = slabs.reals[0];
  const Plan plans[2] = {make_plan(&p, slabs), FFTW(mpi_plan_transpose)(32, 16, slabs.in, slabs.out,
                                                                        p.comm, FFTW_ESTIMATE)};
  for (int i = 0; i < 2; ++i) {
    Real* const arrays[2] = {slabs.in, slabs.out};
    fill(slabs, i);
    for (int side = 0; side < 2 && fftlift_attach != nullptr; ++side) {
      const int type = FFTLIFT_REAL | (sizeof(Real) == sizeof(float) ? FFTLIFT_FLOAT : 0);
      require(fftlift_attach(arrays[side], type, 1, &reals) == FFTLIFT_OK, "attaching");
    }
    scale(slabs.in, reals, 2);
    scale(slabs.out, reals, 3);
    FFTW(execute)(plans[i]);
    scale(slabs.out, reals, 4);
    for (int side = 0; side < 2 && fftlift_release != nullptr; ++side)
      fftlift_release(arrays[side]);
    show("attached", slabs.out, reals);
  }
}

int run_case(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "";
  long numbers[8] = {0};
  for (int i = 2; i < argc && i < 10; ++i) numbers[i - 2] = strtol(argv[i], nullptr, 10);
  const bool has_threads = strcmp(name, "two_threads") == 0;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  FFTW(mpi_init)();
  if (has_threads) two_threads();
  if (strcmp(name, "random") == 0) random_problems(numbers);
  if (strcmp(name, "repeat") == 0) repeat(numbers);
  if (strcmp(name, "other_calls") == 0) other_calls();
  if (strcmp(name, "attached_arrays") == 0) attached_arrays();
  Plan late = nullptr;
  if (strcmp(name, "late_destroy") == 0) {
    const Problem p = cube(C2C, 4, 4, 4);
    late = make_plan(&p, allocate(&p));
    FFTW(execute)(late);
  }
  MPI_Finalize();
  FFTW(destroy_plan)(late);
  return 0;
}

int main(int argc, char** argv) { return run_case(argc, argv); }
