// Folds a group's slots of a reduction variable into its result. Private to the runtime's generated kernels.
#ifndef SYCLONE_FOLD_H
#define SYCLONE_FOLD_H

#include <syclone/group.h>

// On a CPU a barrier costs more than a loop, so there one item does all the work.
#define SYCLONE__FOLD_ALONE(combine, slots)                                                                 \
  syclone_barrier();                                                                                        \
  if (syclone_local_linear_id() == 0)                                                                       \
    for (size_t left_ = syclone_local_linear_range(); left_ > 1; left_ -= left_ / 2)                        \
      for (size_t i_ = 0; i_ < left_ / 2; i_++) slots[i_] = combine(slots[i_], slots[left_ - left_ / 2 + i_])

#define SYCLONE__FOLD_TOGETHER(combine, slots) syclone_group_reduce(combine, slots[syclone_local_linear_id()], slots)

#define SYCLONE__FOLD(fold, combine, slots, results, keeps)                          \
  do {                                                                               \
    fold(combine, slots);                                                            \
    if (syclone_local_linear_id() == 0) {                                            \
      if (keeps) slots[0] = combine((results)[syclone_group_linear_id()], slots[0]); \
      (results)[syclone_group_linear_id()] = slots[0];                               \
    }                                                                                \
  } while (0)

#endif
