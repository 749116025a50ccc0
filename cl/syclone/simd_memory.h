// SIMD loads and stores, in any address space. Kernels include simd.h instead.
#ifndef SYCLONE_SIMD_MEMORY_H
#define SYCLONE_SIMD_MEMORY_H

#include <syclone/simd_mask.h>

// Consecutive elements, at any element offset.
#define simd_load(V, pointer) \
  ({ simd__pointer(V, pointer); simd__load(V); })
#define simd_store(pointer, v) \
  ({ __auto_type v__ = (v); simd__pointer(v__, pointer); simd__store(); })

// The same, at an address that is a multiple of simd_alignment(V).
#define simd_load_aligned(V, pointer) \
  ({ simd__pointer(V, pointer); simd__make_chunks(V, simd__chunks(V)[i__]); })
#define simd_store_aligned(pointer, v)                               \
  ({                                                                 \
    __auto_type v__ = (v);                                           \
    simd__pointer(v__, pointer);                                     \
    if (0) *p__ = 0; /* The cast below would hide a const. */        \
    simd__each_chunk(v__) simd__chunks(v__)[i__] = v__.chunk__[i__]; \
  })

// Only the lanes of the mask touch memory; the others load as zero.
#define simd_load_masked(V, pointer, mask) \
  ({ simd__pointer(V, pointer); simd_mask mask__ = (mask); simd__load_lanes(V, i__); })
#define simd_store_masked(pointer, v, mask) \
  ({                                        \
    __auto_type v__ = (v);                  \
    simd__pointer(v__, pointer);            \
    simd_mask mask__ = (mask);              \
    simd__store_lanes(i__);                 \
  })

// Only the first `count` lanes touch memory. Where that is all of them, it is one plain access.
#define simd_load_partial(V, pointer, count)                                           \
  ({                                                                                   \
    simd__pointer(V, pointer);                                                         \
    simd_mask mask__ = simd_first(count);                                              \
    simd_is_set(mask__, simd_lanes(V) - 1) ? simd__load(V) : simd__load_lanes(V, i__); \
  })
#define simd_store_partial(pointer, v, count)                    \
  ({                                                             \
    __auto_type v__ = (v);                                       \
    simd__pointer(v__, pointer);                                 \
    simd_mask mask__ = simd_first(count);                        \
    if (simd_is_set(mask__, simd_lanes(v__) - 1)) simd__store(); \
    else simd__store_lanes(i__);                                 \
  })

// Lane i is pointer[indices.lane[i]]. Of lanes that scatter to one element, the last wins.
#define simd_gather(V, pointer, indices) simd_gather_masked(V, pointer, indices, ~0UL)
#define simd_scatter(pointer, indices, v) simd_scatter_masked(pointer, indices, v, ~0UL)

#define simd_gather_masked(V, pointer, indices, mask) \
  ({                                                  \
    simd__pointer(V, pointer);                        \
    __auto_type indices__ = (indices);                \
    simd__assert_same_lanes(V, indices__);            \
    simd_mask mask__ = (mask);                        \
    simd__load_lanes(V, indices__.lane[i__]);         \
  })
#define simd_scatter_masked(pointer, indices, v, mask) \
  ({                                                   \
    __auto_type v__ = (v);                             \
    simd__pointer(v__, pointer);                       \
    __auto_type indices__ = (indices);                 \
    simd__assert_same_lanes(v__, indices__);           \
    simd_mask mask__ = (mask);                         \
    simd__store_lanes(indices__.lane[i__]);            \
  })

// The rest is private, and works on the caller's p__, v__ and mask__.

// Declares p__.
#define simd__pointer(V, pointer)                              \
  __auto_type p__ = (pointer) + 0;                             \
  _Static_assert(simd__same_type(*p__, simd__member(V, lane)), \
                 "the pointer's elements are not of the SIMD type's lane type")

#define simd__load(V) simd__make_chunks(V, simd__vload(simd__width(V), i__, p__))

#define simd__store()                                                            \
  simd__each_chunk(v__)                                                          \
    simd__vstore_or(16, simd__vstore_or(8, simd__vstore_or(4, simd__vstore_or(2, \
      p__[i__] = v__.lane[i__]))))

// The branch that is not chosen must compile too, so it stores a stand-in of its own width.
#define simd__vstore_or(n, otherwise)                                                                \
  simd__if(simd__width(v__) == n,                                                                    \
           vstore##n(simd__if(simd__width(v__) == n, v__.chunk__[i__], vload##n(0, p__)), i__, p__), \
           otherwise)

#define simd__load_lanes(V, index_i) \
  simd__make(V, simd_is_set(mask__, i__) ? p__[index_i] : 0)
#define simd__store_lanes(index_i) \
  simd__each_lane(v__) { if (simd_is_set(mask__, i__)) p__[index_i] = v__.lane[i__]; }

// p__ as a pointer to V's chunks, in its own address space. Older Clangs can't tell address spaces
// apart with _Generic.
#define simd__chunks(V)                                                                                \
  ((__typeof__(simd__chunks_or(V, __global, simd__chunks_or(V, __local, simd__chunks_or(V, __constant, \
               (simd__chunk_type(V) *)0)))))p__)
#define simd__chunks_or(V, space, otherwise)                                                             \
  simd__if(simd__points_to(space simd__lane_type(V)) || simd__points_to(const space simd__lane_type(V)), \
           (space simd__chunk_type(V) *)0, otherwise)
#define simd__points_to(Element) simd__same_type(p__, Element *)

#endif
