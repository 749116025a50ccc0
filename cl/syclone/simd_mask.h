// Masks, and the comparisons that make them. Kernels include simd.h instead.
#ifndef SYCLONE_SIMD_MASK_H
#define SYCLONE_SIMD_MASK_H

#include <syclone/simd_type.h>

// Bit i stands for lane i, so masks combine with & | ^ ~, whatever the type of the lanes.
// Operations ignore the bits past their last lane.
typedef ulong simd_mask;

// The first `count` lanes. The count is read as signed, so that `n - at` gives none past the end
// even where it is unsigned. It keeps its width: rusticl miscompares an int argument made long.
#define simd_first(count)                                                                  \
  ({                                                                                       \
    __auto_type count__ = (count);                                                         \
    __typeof__(simd__if(sizeof(count__) > sizeof(int), 0L, 0)) signed_count__ = count__;   \
    signed_count__ <= 0 ? 0UL : signed_count__ >= 64 ? ~0UL : (1UL << signed_count__) - 1; \
  })

static inline bool simd_is_set(simd_mask mask, int lane) { return (mask >> lane) & 1; }

// How many, whether any, and whether all of V's lanes are set.
#define simd_count(V, mask) ((int)popcount((simd_mask)(mask) & simd_first(simd_lanes(V))))
#define simd_any(V, mask) (simd_count(V, mask) != 0)
#define simd_all(V, mask) (simd_count(V, mask) == simd_lanes(V))

#define simd_eq(a, b) simd__compare(a, ==, b)
#define simd_ne(a, b) simd__compare(a, !=, b)
#define simd_lt(a, b) simd__compare(a, <, b)
#define simd_le(a, b) simd__compare(a, <=, b)
#define simd_gt(a, b) simd__compare(a, >, b)
#define simd_ge(a, b) simd__compare(a, >=, b)

// The lanes of `a` where the mask is set, and of `b` elsewhere.
#define simd_select(mask, a, b)                                                            \
  ({                                                                                       \
    simd_mask mask__ = (mask);                                                             \
    simd__operands(a, b);                                                                  \
    simd__make(__typeof__(a__), simd_is_set(mask__, i__) ? a__.lane[i__] : b__.lane[i__]); \
  })

#define simd__compare(a, relation, b)                                                         \
  ({                                                                                          \
    simd__operands(a, b);                                                                     \
    simd_mask holds__ = 0;                                                                    \
    simd__each_lane(a__) holds__ |= (simd_mask)(a__.lane[i__] relation b__.lane[i__]) << i__; \
    holds__;                                                                                  \
  })

#endif
