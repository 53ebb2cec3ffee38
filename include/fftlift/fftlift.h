/* What fftlift offers beyond FFTW's API: arrays that stay on the GPUs, and filters for streams of
 * rows. A program that uses these gives the same results with no GPU. See docs/resident.md. */
#ifndef FFTLIFT_FFTLIFT_H
#define FFTLIFT_FFTLIFT_H

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum fftlift_status {
  FFTLIFT_OK = 0,
  FFTLIFT_BAD_ARGUMENT = 1,
  FFTLIFT_UNKNOWN_ARRAY = 2, /* not the address given to fftlift_attach */
  FFTLIFT_OVERLAP = 3,       /* shares memory with an attached array */
  FFTLIFT_MISMATCH = 4,      /* operands of unlike shape, precision or type */
  FFTLIFT_NO_MEMORY = 5,
  FFTLIFT_LOST = 6 /* the array's only current copy was on a GPU that is out of reach */
} fftlift_status;

/* One of the first three, plus any of the others. */
enum {
  FFTLIFT_REAL = 0,
  FFTLIFT_COMPLEX = 1,
  FFTLIFT_PADDED = 2, /* for r2c and c2r in place: padded real rows, or their half spectrum */
  FFTLIFT_FLOAT = 4,  /* single precision */
  FFTLIFT_VECTOR = 8  /* a vector field: the first length counts its components */
};

enum { FFTLIFT_MAX_COMPONENTS = 64 };

typedef enum fftlift_domain { FFTLIFT_SPATIAL = 0, FFTLIFT_SPECTRAL = 1 } fftlift_domain;

const char* fftlift_version(void);
/* Why this thread's last failed call failed. */
const char* fftlift_error(void);
/* Where the problem of an FFTW plan last ran: "fftw", "gpu", "multi-gpu" or "out-of-core". */
const char* fftlift_route(const void* plan);

/* Hands a dense row-major array of rank 1 to 3, or a vector field of such arrays, to the GPUs.
 * From now on FFTW's execute calls and the functions below work on it there, and the host's copy
 * means nothing until it is fetched. */
fftlift_status fftlift_attach(void* array, int type, int rank, const ptrdiff_t* lengths);
/* The address of a vector field stands for all of it. This gives what stands for one component,
 * counted from 0, in the functions below. It is not for reading. Null if there is none. */
void* fftlift_component(const void* field, int index);
/* Brings the host's copy up to date. */
fftlift_status fftlift_fetch(void* array);
/* Hands over the host's copy again, after the program has changed it. */
fftlift_status fftlift_send(void* array);
/* Fetches the array and detaches it. Call this before freeing it. */
fftlift_status fftlift_release(void* array);
/* Declares that all of the array is about to be overwritten. Nothing moves. It also tells
 * fftlift which domain a padded array is in. */
fftlift_status fftlift_overwrite(void* array, fftlift_domain domain);

/* Element by element, on attached arrays, any of which may be the same. An operand has the shape of
 * z, or lengths of 1 along the axes on which it is repeated; missing first axes count as such. */
fftlift_status fftlift_scale(void* x, double a_re, double a_im);
fftlift_status fftlift_multiply(void* z, const void* x, const void* y);
fftlift_status fftlift_multiply_conjugate(void* z, const void* x, const void* y); /* x conj(y) */
fftlift_status fftlift_divide(void* z, const void* x, const void* y);
/* z = a x + b y */
fftlift_status fftlift_axpby(void* z, double a_re, double a_im, const void* x, double b_re,
                             double b_im, const void* y);
/* z = a x y + b w */
fftlift_status fftlift_multiply_add(void* z, double a_re, double a_im, const void* x, const void* y,
                                    double b_re, double b_im, const void* w);

/* Over all elements and components, in double precision. The same calls on the same GPUs give the
 * same bits in every run. `im` may be null. */
fftlift_status fftlift_sum(const void* x, double* re, double* im);
fftlift_status fftlift_dot(const void* x, const void* y, double* re, double* im); /* conj(x) y */
fftlift_status fftlift_norm(const void* x, double* result); /* the root of the sum of |x|^2 */
fftlift_status fftlift_max_abs(const void* x, double* result);

enum { FFTLIFT_MAX_SHARDS = 16 };

/* Element (first[0] + i, first[1] + j, first[2] + k) of the array is element
 * i * stride[0] + j * stride[1] + k * stride[2] of data. Axes past the rank have a count of 1. */
typedef struct fftlift_shard {
  int device; /* CUDA's number, or -1 if data is host memory */
  int type;   /* of the elements now: FFTLIFT_REAL or FFTLIFT_COMPLEX, and FFTLIFT_FLOAT */
  void* data;
  void* stream; /* the cudaStream_t to launch on */
  ptrdiff_t first[3];
  ptrdiff_t count[3];
  ptrdiff_t stride[3];
} fftlift_shard;

/* For the program's own kernels. Ask again after any execute or other call here that involves the
 * array, as that may move or copy its data. */
fftlift_status fftlift_shards(void* array, fftlift_shard shards[FFTLIFT_MAX_SHARDS], int* count);
/* Puts each element on the GPU that had it when the array was attached. */
fftlift_status fftlift_natural_order(void* array);

typedef struct fftlift_job fftlift_job;

/* Starts out = backward(weights * forward(in)) on each of `rows` dense rows, unnormalised as in
 * FFTW. The weights are complex: `length` of them for complex rows, and length / 2 + 1 for real
 * ones. `out` may be `in`. None may be attached. Leave all three alone until fftlift_wait, which
 * also frees the job. */
fftlift_status fftlift_filter_rows(int type, ptrdiff_t rows, ptrdiff_t length, const void* in,
                                   const void* weights, void* out, fftlift_job** job);
fftlift_status fftlift_wait(fftlift_job* job);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */
#endif
