// Atomic add, min and max on floating-point numbers in global and local memory.
//
//   T syclone_atomic_add(T *target, T operand);    and _min, _max
//
// Each returns the value from before, and orders no other access (SYCL's relaxed order).
// T is float, or double where SYCLONE_DOUBLE_ATOMICS is 1.
#ifndef SYCLONE_ATOMIC_H
#define SYCLONE_ATOMIC_H

#include <syclone/extensions.h>
#include <syclone/operators.h>

// Compares bits, not numbers, or a NaN would never end the loop. The first read is atomic too,
// since a plain one races with the other items' writes.
#define SYCLONE__ATOMIC(name, op, space, T, Bits, prefix)                                   \
  static inline __attribute__((overloadable)) T name(volatile space T *target, T operand) { \
    volatile space Bits *bits = (volatile space Bits *)target;                              \
    Bits seen = prefix##_add(bits, (Bits)0), expected;                                      \
    do {                                                                                    \
      expected = seen;                                                                      \
      Bits wanted = as_##Bits(op(as_##T(expected), operand));                               \
      if (wanted != expected) seen = prefix##_cmpxchg(bits, expected, wanted);              \
    } while (seen != expected);                                                             \
    return as_##T(seen);                                                                    \
  }

#define SYCLONE__ATOMICS(space, T, Bits, prefix)                            \
  SYCLONE__ATOMIC(syclone_atomic_add, syclone_plus, space, T, Bits, prefix) \
  SYCLONE__ATOMIC(syclone_atomic_min, fmin, space, T, Bits, prefix)         \
  SYCLONE__ATOMIC(syclone_atomic_max, fmax, space, T, Bits, prefix)

// C would pass any other pointer to the float overload with a mere warning.
#define SYCLONE__REFUSE_OTHERS(name) SYCLONE__REFUSE(name, __global) SYCLONE__REFUSE(name, __local)
#define SYCLONE__REFUSE(name, space)                                                                         \
  __attribute__((overloadable, unavailable("takes a float, or a double where SYCLONE_DOUBLE_ATOMICS is 1"))) \
  void name(volatile space void *target, bool operand);

SYCLONE__REFUSE_OTHERS(syclone_atomic_add)
SYCLONE__REFUSE_OTHERS(syclone_atomic_min)
SYCLONE__REFUSE_OTHERS(syclone_atomic_max)

SYCLONE__ATOMICS(__global, float, uint, atomic)
SYCLONE__ATOMICS(__local, float, uint, atomic)

#if defined(cl_khr_fp64) && defined(cl_khr_int64_base_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define SYCLONE_DOUBLE_ATOMICS 1
SYCLONE__ATOMICS(__global, double, ulong, atom)
SYCLONE__ATOMICS(__local, double, ulong, atom)
#else
#define SYCLONE_DOUBLE_ATOMICS 0
#endif

#endif
