// The cost model's weights. scripts/fit rewrites the numbers from the timings in tests/timings.

// FFTW's operations, in units of Profile::fftw_in_cache. A codelet's step is one point through one
// of its 2 + log2(size) stages.
WEIGHT(call, 9.47)                 // of a node of the plan
WEIGHT(copied_number, 0.668)       // in a copy or a transposition
WEIGHT(product, 0.49)              // of a transform by its definition
WEIGHT(rearranged_point, 4.85)     // around a transform of another kind or length
WEIGHT(complex_step, 1.24)         // of a scalar codelet
WEIGHT(real_step, 0.568)           // of a scalar codelet for real data
WEIGHT(narrow_step, 0.901)         // of an SSE2 or NEON codelet
WEIGHT(wide_step, 0.502)           // of an AVX codelet
WEIGHT(streamlined_step, 0.368)    // of an AVX codelet with simpler stores or twiddles
WEIGHT(scalar_twiddles, 2.41)      // factor on a scalar codelet that has them
WEIGHT(vector_twiddles, 2.35)      // the same for the others
WEIGHT(vector_floats, 0.59)        // factor on those in single precision

// A plan that cannot be read, for each n log2 n.
WEIGHT(good_plan, 1.45)
WEIGHT(good_floats, 0.818)         // factors
WEIGHT(good_r2r, 3.11)
WEIGHT(good_small_prime, 5.84)     // from 17 to 61
WEIGHT(good_large_prime, 11.9)

// Caches. The first four are in units of the step from fftw_in_cache to fftw_beyond_cache.
WEIGHT(spill, 0.175)               // a transform is larger than its cores' caches
WEIGHT(first_cache_sets, 0.616)    // an axis's stride crowds it into a few sets of the first cache
WEIGHT(second_cache_sets, 3.58)    // and of the second
WEIGHT(long_row, 0.26)             // one row has such strides within it
WEIGHT(spilled_aliasing, 0.682)    // what a large transform adds to those three
WEIGHT(buffering, 0.217)           // how much of them each copy of the data avoids
WEIGHT(measured_aliasing, 1.25)    // factor on them for a measured plan
WEIGHT(good_aliasing, 0.459)       // and for an estimated one that was not read
WEIGHT(fetch, 0.0592)              // reading large arrays, in units of Profile::copy_thread
WEIGHT(cold_fetch, 0.269)          // more for arrays that are in no cache
WEIGHT(cold_columns, 0.127)        // more again, if the transform's own axes are strided
WEIGHT(exchange, 0.359)            // from other cores, in a later parallel loop
WEIGHT(false_sharing, 2.93)        // of cache lines that neighbouring threads write to
WEIGHT(fetch_scaling, 0.887)       // the power of the cores that divides these
WEIGHT(cold_start, 0.0486)         // code and twiddles in no cache, in units of Profile::latency
WEIGHT(streaming, 0.607)           // the least time, in units of Profile::host_memory

// Threads and ranks.
WEIGHT(sleeping_cores, 0.0904)     // slowdown for each doubling of FFTW's own threads
WEIGHT(spinning_cores, 0.0886)     // of OpenMP's
WEIGHT(busy_ranks, 0.0152)         // and of the ranks on the node
WEIGHT(ranks_fetch, 0.127)         // and of their reading
WEIGHT(sleeping_thread, 0.777)     // waking one of FFTW's own, in units of Profile::thread_wake
WEIGHT(sleeping_loop, 4.4)         // waiting for the last of them
WEIGHT(cold_wake, 7.63)            // more, once, if they have slept for long
WEIGHT(spinning_thread, 0.0745)    // the first two for OpenMP's
WEIGHT(spinning_loop, 0.963)

// A GPU. The first six are in units of Profile::latency.
WEIGHT(direct_latency, 0.578)      // of a tile on pinned arrays
WEIGHT(staged_latency, 0.635)      // of one that is copied
WEIGHT(cold_latency, 0.497)        // more, for new arrays
WEIGHT(cuda_call, 0.125)
WEIGHT(copy_threads_join, 0.817)
WEIGHT(context_switch, 6.28)       // for each other rank on the card
WEIGHT(unhidden_switching, 0.73)   // the share of that which no transfer hides
WEIGHT(run_overhead, 42)           // bytes that each run costs the link
WEIGHT(staged_link, 1.07)          // factor on the link's time, for copied arrays
WEIGHT(staged_copy, 0.626)         // factor on a copy thread's time
WEIGHT(cached_copy, 0.531)         // and another, for arrays that are reused
WEIGHT(staged_memory, 1.35)        // times that a copied byte passes through host memory
WEIGHT(gaps_on_cores, 0.764)       // what the gaps between short runs add to the copy and to that
WEIGHT(gaps_in_memory, 0.361)
WEIGHT(pipeline_fill, 0.649)       // tiles that overlap no other
WEIGHT(gpu_fft, 2.18)              // factors on cuFFT's best rate
WEIGHT(gpu_r2r, 4.06)

// fftw_mpi. tests/timings has no such problems, so these are set from `fftlift bench` by hand.
WEIGHT(mpi_memory, 2)              // times that a copied slab passes through host memory
WEIGHT(mpi_transpose, 2.5)         // FFTW's first transpose, in such copies
WEIGHT(mpi_second_transpose, 1.3)  // and the one back to natural order
WEIGHT(mpi_host_exchange, 3)       // our own exchange of slabs that are out of core
WEIGHT(mpi_agreement, 0.1)         // each round of a vote, in units of Profile::latency
WEIGHT(mpi_sharer, 0.2)            // each other rank's copy on the card, in the same

// NumPy and SciPy, set by hand from tests/benchmarks/python_calls.py. The first is for each n log2 n,
// in units of Profile::fftw_in_cache and fftw_beyond_cache, and the next three are factors on it.
WEIGHT(pocket_fft, 1.7)
WEIGHT(pocket_prime, 2.7)          // from 17 up
WEIGHT(pocket_r2r, 1.4)
WEIGHT(pocket_one_row, 1.3)        // which gets no vector instructions
WEIGHT(numpy_copies, 0.3)          // what a new array for each axis adds, beyond the cache
WEIGHT(scipy_saving, 0.58)         // factor for single precision, and for real input of rank 2 or more
WEIGHT(scipy_workers, 0.76)        // the power of the threads that divides the time
WEIGHT(python_lift, 0.7)           // what Python adds to a lifted call, in Profile::latency
