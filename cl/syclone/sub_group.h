// Collective operations of a sub-group. Every item of the sub-group must make the same call.
//
// Where the driver has no sub-groups, each item is a sub-group of one, as SYCL allows. Larger ones
// would need a barrier of the whole group, which is wrong when sub-groups take different branches.
#ifndef SYCLONE_SUB_GROUP_H
#define SYCLONE_SUB_GROUP_H

#include <syclone/extensions.h>
#include <syclone/item.h>
#include <syclone/operators.h>

// A compiler that claims the extensions of both AMD and Intel, as Oclgrind's does, is listing all
// that Clang knows of and says nothing about the device.
#if defined(cl_amd_media_ops) && defined(cl_intel_subgroups)
#define SYCLONE_NATIVE_SUB_GROUPS 0
#elif defined(cl_khr_subgroups) || defined(cl_intel_subgroups) || defined(__opencl_c_subgroups)
#define SYCLONE_NATIVE_SUB_GROUPS 1
#else
#define SYCLONE_NATIVE_SUB_GROUPS 0
#endif

#if SYCLONE_NATIVE_SUB_GROUPS
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#define syclone__native_or(native, alone) native
#else
#define syclone__native_or(native, alone) alone
#endif

// This item's place in its sub-group.
static inline uint syclone_sub_group_local_id(void) {
  return syclone__native_or(get_sub_group_local_id(), 0);
}

// The items in this sub-group. The last one of a group may have fewer than the others.
static inline uint syclone_sub_group_local_range(void) {
  return syclone__native_or(get_sub_group_size(), 1);
}

// This sub-group's place in its group.
static inline uint syclone_sub_group_id(void) {
  return syclone__native_or(get_sub_group_id(), syclone_local_linear_id());
}

// The sub-groups in this group.
static inline uint syclone_sub_group_range(void) {
  return syclone__native_or(get_num_sub_groups(), syclone_local_linear_range());
}

// Waits for the sub-group, and orders its accesses to both local and global memory.
static inline void syclone_sub_group_barrier(void) {
  syclone__native_or(sub_group_barrier, mem_fence)(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

static inline bool syclone_sub_group_any(bool predicate) {
  return syclone__native_or(sub_group_any(predicate), predicate);
}

static inline bool syclone_sub_group_all(bool predicate) {
  return syclone__native_or(sub_group_all(predicate), predicate);
}

// The value of item `source`, which must be the same for the whole sub-group.
#define syclone_sub_group_broadcast(value, source) \
  syclone__exchange(sub_group_broadcast, value, source)

// The value of item `source`, which each item chooses for itself.
#if defined(cl_khr_subgroup_shuffle)
#define syclone_sub_group_shuffle(value, source) syclone__exchange(sub_group_shuffle, value, source)
#elif defined(cl_intel_subgroups)
#define syclone_sub_group_shuffle(value, source) \
  syclone__exchange(intel_sub_group_shuffle, value, source)
#else
#define syclone_sub_group_shuffle(value, source) \
  syclone__exchange(syclone__shuffle_by_broadcasts, value, source)
#endif

// Combines the values up to and including this item's with an associative `op`.
#define syclone_sub_group_inclusive_scan(op, value)                                    \
  ({                                                                                   \
    __auto_type sum__ = (value);                                                       \
    uint item__ = syclone_sub_group_local_id();                                        \
    for (uint gap__ = 1; gap__ < syclone_sub_group_local_range(); gap__ *= 2) {        \
      __auto_type before__ = syclone_sub_group_shuffle(sum__, sub_sat(item__, gap__)); \
      if (item__ >= gap__) sum__ = op(before__, sum__);                                \
    }                                                                                  \
    sum__;                                                                             \
  })

// Combines `initial` and the values before this item's with an associative `op`.
#define syclone_sub_group_exclusive_scan(op, value, initial)                                      \
  ({                                                                                              \
    uint item__ = syclone_sub_group_local_id();                                                   \
    __auto_type before__ = syclone_sub_group_shuffle(syclone_sub_group_inclusive_scan(op, value), \
                                                     sub_sat(item__, 1U));                        \
    __typeof__(before__) prefix__ = (initial);                                                    \
    if (item__ > 0) prefix__ = op(prefix__, before__);                                            \
    prefix__;                                                                                     \
  })

// Combines all values with an associative `op`. Every item gets the result.
#define syclone_sub_group_reduce(op, value)                                \
  syclone_sub_group_broadcast(syclone_sub_group_inclusive_scan(op, value), \
                              syclone_sub_group_local_range() - 1)

// The rest is private.

// The unary plus widens chars and shorts, which not every driver's built-ins take.
#define syclone__exchange(builtin, value, source)                                      \
  ({                                                                                   \
    __auto_type sent__ = (value);                                                      \
    uint source__ = (source);                                                          \
    sent__ = syclone__native_or(builtin(+sent__, source__), ((void)source__, sent__)); \
    sent__;                                                                            \
  })

#define syclone__shuffle_by_broadcasts(value, source)                      \
  ({                                                                       \
    __auto_type received__ = (value);                                      \
    for (uint sender__ = 0; sender__ < get_sub_group_size(); sender__++) { \
      __auto_type offered__ = sub_group_broadcast(value, sender__);        \
      if (sender__ == (source)) received__ = offered__;                    \
    }                                                                      \
    received__;                                                            \
  })

#endif
