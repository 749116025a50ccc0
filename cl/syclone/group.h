// Collective operations of a work-group of any size and shape, in the order of local linear ids.
//
// Every item of the group must make the same call. `scratch` is local memory with one element of
// the value's type for each item; a call leaves it free for the next. `op` is an operator of
// operators.h, or any function or macro of two values.
#ifndef SYCLONE_GROUP_H
#define SYCLONE_GROUP_H

#include <syclone/extensions.h>
#include <syclone/item.h>
#include <syclone/operators.h>

// The value of the item whose local linear id is `source`. Needs one element of scratch.
#define syclone_group_broadcast(value, source, scratch) \
  ({                                                    \
    syclone__group_operands(value, scratch);            \
    if (item__ == (source)) scratch__[0] = value__;     \
    syclone_barrier();                                  \
    syclone__group_result(scratch__[0]);                \
  })

// Combines all values with an associative and commutative `op`, in an order that depends only on
// the size of the group. Every item gets the result.
#define syclone_group_reduce(op, value, scratch)                                               \
  ({                                                                                           \
    syclone__group_operands(value, scratch);                                                   \
    scratch__[item__] = value__;                                                               \
    syclone_barrier();                                                                         \
    for (uint live__ = syclone_local_linear_range(); live__ > 1; live__ = (live__ + 1) / 2) {  \
      uint partner__ = item__ + (live__ + 1) / 2;                                              \
      if (partner__ < live__) scratch__[item__] = op(scratch__[item__], scratch__[partner__]); \
      syclone_barrier();                                                                       \
    }                                                                                          \
    syclone__group_result(scratch__[0]);                                                       \
  })

// Combines the values up to and including this item's with an associative `op`.
#define syclone_group_inclusive_scan(op, value, scratch) \
  ({                                                     \
    syclone__group_operands(value, scratch);             \
    syclone__group_scan(op);                             \
    syclone__group_result(scratch__[item__]);            \
  })

// Combines `initial` and the values before this item's with an associative `op`.
#define syclone_group_exclusive_scan(op, value, initial, scratch)   \
  ({                                                                \
    syclone__group_operands(value, scratch);                        \
    __typeof__(value__) prefix__ = (initial);                       \
    syclone__group_scan(op);                                        \
    if (item__ > 0) prefix__ = op(prefix__, scratch__[item__ - 1]); \
    syclone__group_result(prefix__);                                \
  })

// The rest of the macros are private.

// Declares scratch__, item__, and value__ in the type of the scratch memory.
#define syclone__group_operands(value, scratch)        \
  __auto_type scratch__ = (scratch) + 0;               \
  __typeof__(((void)0, *scratch__)) value__ = (value); \
  uint item__ = syclone_local_linear_id()

// No item may go on to reuse the scratch memory before all have read their results.
#define syclone__group_result(result) \
  value__ = (result);                 \
  syclone_barrier();                  \
  value__

// Leaves the inclusive scan in the scratch memory.
#define syclone__group_scan(op)                                            \
  scratch__[item__] = value__;                                             \
  syclone_barrier();                                                       \
  for (uint gap__ = 1; gap__ < syclone_local_linear_range(); gap__ *= 2) { \
    if (item__ >= gap__) value__ = op(scratch__[item__ - gap__], value__); \
    syclone_barrier();                                                     \
    scratch__[item__] = value__;                                           \
    syclone_barrier();                                                     \
  }

// Whether the predicate holds for any item. Needs one element of scratch.
static inline bool syclone_group_any(bool predicate, __local int *scratch) {
  if (syclone_local_linear_id() == 0) *scratch = 0;
  syclone_barrier();
  if (predicate) atomic_or(scratch, 1);
  syclone_barrier();
  int found = *scratch;
  syclone_barrier();
  return found;
}

// Whether the predicate holds for every item. Needs one element of scratch.
static inline bool syclone_group_all(bool predicate, __local int *scratch) {
  return !syclone_group_any(!predicate, scratch);
}

#endif
