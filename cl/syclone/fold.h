// Folds a group's slots of a reduction variable into its result. Private to the runtime's generated kernels.
#ifndef SYCLONE_FOLD_H
#define SYCLONE_FOLD_H

#include <syclone/group.h>

// The body of a function that leaves the fold in slots[0]. Its sixteen totals become one vector, but on PoCL only
// in a function of its own.
#define SYCLONE__FOLD_RUN(T, combine, slots, count)                                                         \
  size_t i_ = 1;                                                                                            \
  if (count >= 32) {                                                                                        \
    T totals_[16];                                                                                          \
    _Pragma("unroll") for (int j_ = 0; j_ < 16; j_++) totals_[j_] = slots[j_];                              \
    for (i_ = 16; i_ + 16 <= count; i_ += 16)                                                               \
      _Pragma("unroll") for (int j_ = 0; j_ < 16; j_++) totals_[j_] = combine(totals_[j_], slots[i_ + j_]); \
    _Pragma("unroll") for (int j_ = 1; j_ < 16; j_++) totals_[0] = combine(totals_[0], totals_[j_]);        \
    slots[0] = totals_[0];                                                                                  \
  }                                                                                                         \
  for (; i_ < count; i_++) slots[0] = combine(slots[0], slots[i_])

// On a CPU a barrier costs more than a loop, so there one item does all the work.
#define SYCLONE__FOLD_ALONE(run, slots, item, count) \
  syclone_barrier();                                 \
  if (item == 0) run(slots, count)

#define SYCLONE__FOLD_TOGETHER(combine, slots, item) syclone_group_reduce(combine, slots[item], slots)

#define SYCLONE__FOLD_STORE(combine, slots, item, results, keeps)                  \
  if (item == 0) {                                                                 \
    if (keeps) slots[0] = combine((results)[syclone_group_linear_id()], slots[0]); \
    (results)[syclone_group_linear_id()] = slots[0];                               \
  }

#endif
