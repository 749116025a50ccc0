// Values with their index, for reductions that find where the least or the greatest is.
#ifndef SYCLONE_REDUCTION_H
#define SYCLONE_REDUCTION_H

#include <syclone/extensions.h>
#include <syclone/operators.h>

// syclone_indexed_float and its kin: the host's `Indexed<T>`. The padding has a name, since rusticl refuses an
// argument that ends in unnamed padding.
#define SYCLONE__INDEXED(T)             \
  typedef struct {                      \
    ulong index;                        \
    T value;                            \
    char syclone__rest[8 - sizeof(T)];  \
  } syclone_indexed_##T;
#define SYCLONE__INDEXED_WIDE(T) \
  typedef struct {               \
    ulong index;                 \
    T value;                     \
  } syclone_indexed_##T;

SYCLONE__INDEXED(char)
SYCLONE__INDEXED(uchar)
SYCLONE__INDEXED(short)
SYCLONE__INDEXED(ushort)
SYCLONE__INDEXED(int)
SYCLONE__INDEXED(uint)
SYCLONE__INDEXED_WIDE(long)
SYCLONE__INDEXED_WIDE(ulong)
SYCLONE__INDEXED(float)
#ifdef cl_khr_fp16
SYCLONE__INDEXED(half)
#endif
#ifdef cl_khr_fp64
SYCLONE__INDEXED_WIDE(double)
#endif

// Whether `b` replaces `a`. Of equal values the first wins, so the order of combining doesn't matter.
#define syclone_index_is_less(a, b) ((b).value < (a).value || ((b).value == (a).value && (b).index < (a).index))
#define syclone_index_is_greater(a, b) ((b).value > (a).value || ((b).value == (a).value && (b).index < (a).index))

// Offers a value and its index to a reduction variable of `Operator::min_index` or `max_index`.
#define syclone_index_min(variable, x, i) syclone_index__offer(syclone_index_is_less, variable, x, i)
#define syclone_index_max(variable, x, i) syclone_index__offer(syclone_index_is_greater, variable, x, i)

#define syclone_index__offer(wins, variable, x, i)                             \
  do {                                                                         \
    struct {                                                                   \
      ulong index;                                                             \
      __typeof__((variable)->value + 0) value;                                 \
    } offered_ = {(i), (x)};                                                   \
    if (wins(*(variable), offered_))                                           \
      (variable)->index = offered_.index, (variable)->value = offered_.value;  \
  } while (0)

#endif
