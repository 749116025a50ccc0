// The sizes of the workloads and the results that they must give. ../speed/ uses the same sizes.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

// How much work one timed run holds.
enum {
  KERNELS = 4096,    // chain, independent, stencil, usm_chain and the replays
  BUFFERS = 64,      // independent and long_independent
  WIDTH = 16,        // stencil
  RECORDED = 256,    // kernels in a graph
  TEMPORARIES = 1024,
  ROUNDTRIPS = 1024,
  HOST_TASKS = 512,
  TRIADS = 10,
  REDUCTIONS = 5,
  STREAM_ROUNDS = 5,
};

#define TRANSFER_BYTES ((size_t)1 << 30)

// What every element of a large array starts as.
#define INITIAL 0.5f
#define TRIAD_RESULT (INITIAL + 3 * INITIAL)

static inline size_t large_length(bool gpu) { return (size_t)1 << (gpu ? 28 : 24); }

// The largest prime below `large_length`.
static inline size_t prime_length(bool gpu) { return large_length(gpu) - (gpu ? 57 : 3); }

// What `steps` levels of sum3 make of ones: three to that power, wrapped.
static inline unsigned tripled(int steps) { return steps ? 3 * tripled(steps - 1) : 1; }

// What STREAM's `a` holds after that many rounds.
static inline float stream_result(int rounds) { return INITIAL * powf(0.96f, (float)rounds); }

static inline bool all_near(const float *values, size_t length, float expected) {
  for (size_t i = 0; i < length; i++)
    if (!(fabsf(values[i] - expected) <= 1e-5f * expected)) return false;
  return true;
}
