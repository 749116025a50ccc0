// The SIMD type, and the ways to make a value of it. Kernels include simd.h instead.
//
// Drivers that go through SPIR-V refuse vectors of any width but OpenCL's own, so a value is an
// array of equal chunks: the widest native vector that divides the lane count, or else a scalar.
//
// The operations are macros, so a kernel pays only for those that it uses. Each evaluates its
// arguments once, into temporaries whose names end in `__`. A macro must not hand a temporary to
// another macro that declares the same name.
#ifndef SYCLONE_SIMD_TYPE_H
#define SYCLONE_SIMD_TYPE_H

#include <syclone/extensions.h>

// A new type of N lanes of T. Name it once: `typedef simd(float, 32) floats;`.
#define simd(T, N)                                                          \
  union {                                                                   \
    _Static_assert(1 <= (N) && (N) <= 64, "a SIMD type has 1 to 64 lanes"); \
    __typeof__(simd__vload(simd__width_for(N), 0, (const __global T *)0))   \
        chunk__[(N) / simd__width_for(N)];                                  \
    T lane[N];                                                              \
  }

// These take a SIMD type or a value, and give constants.
#define simd_lanes(V) ((int)(sizeof(V) / sizeof(simd__member(V, lane))))
#define simd_alignment(V) sizeof(simd__member(V, chunk__))

// Every lane is `value`.
#define simd_splat(V, value)                         \
  ({                                                 \
    __auto_type value__ = (value);                   \
    simd__make(V, (simd__lane_type(made__))value__); \
  })

// Lane i is first + i * step, computed in the type of a lane.
#define simd_iota(V, first, step)                              \
  ({                                                           \
    simd__lane_type(V) first__ = (first), step__ = (step);     \
    simd__make(V, first__ + (simd__lane_type(V))i__ * step__); \
  })

// The rest is private.

#define simd__if __builtin_choose_expr
#define simd__same_type(a, b) __builtin_types_compatible_p(__typeof__(a), __typeof__(b))

// The comma drops qualifiers, the address space among them.
#define simd__type_of(value) __typeof__(((void)0, (value)))
#define simd__member(V, name) (((__typeof__(V) *)0)->name[0])
#define simd__lane_type(V) simd__type_of(simd__member(V, lane))
#define simd__chunk_type(V) simd__type_of(simd__member(V, chunk__))

// The lanes in a chunk.
#define simd__width_for(N) ((N) % 16 ? (N) & -(N) : 16)
#define simd__width(V) (simd_alignment(V) / sizeof(simd__member(V, lane)))

// vloadN, for a constant N that may be 1.
#define simd__vload(width, i, p)       \
  simd__if(width == 16, vload16(i, p), \
  simd__if(width == 8, vload8(i, p),   \
  simd__if(width == 4, vload4(i, p),   \
  simd__if(width == 2, vload2(i, p), ((void)0, (p)[i])))))

// Loops over i__. Unrolling them is what keeps a value in registers.
#define simd__repeat(count) _Pragma("unroll") for (int i__ = 0; i__ < (int)(count); i__++)
#define simd__each_lane(V) simd__repeat(simd_lanes(V))
#define simd__each_chunk(V) simd__repeat(sizeof(V) / simd_alignment(V))

// A V whose lane i__, or chunk i__, is the given expression.
#define simd__make(V, lane_i) \
  ({ V made__; simd__each_lane(made__) made__.lane[i__] = (lane_i); made__; })
#define simd__make_chunks(V, chunk_i) \
  ({ V made__; simd__each_chunk(made__) made__.chunk__[i__] = (chunk_i); made__; })

// `operand` if it has the type of `model`; a scalar is splat to that type.
#define simd__like(model, operand)                                                                \
  ({                                                                                              \
    __auto_type given__ = (operand);                                                              \
    enum { is_simd__ = simd__same_type(model, given__) };                                         \
    simd__if(is_simd__, given__, simd_splat(__typeof__(model), simd__if(is_simd__, 0, given__))); \
  })

// Declares a__ and b__, both of the type of `a`.
#define simd__operands(a, b) __auto_type a__ = (a); __auto_type b__ = simd__like(a__, b)

#define simd__assert_same_lanes(a, b) \
  _Static_assert(simd_lanes(a) == simd_lanes(b), "the SIMD values differ in their lane counts")

#endif
