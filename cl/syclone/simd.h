// SIMD values of 1 to 64 lanes of any scalar type: their arithmetic, conversions and reductions.
//
//   typedef simd(float, 32) floats;
//   floats v = simd_load(floats, x + at);
//   simd_store(y + at, simd_add(v, simd_iota(floats, 0, 1)));
//
// `v.lane[i]` is a lane. Every operand after the first may also be a scalar.
#ifndef SYCLONE_SIMD_H
#define SYCLONE_SIMD_H

#include <syclone/operators.h>
#include <syclone/simd_mask.h>
#include <syclone/simd_memory.h>
#include <syclone/simd_type.h>

// Applies `f`, a built-in or a macro that takes scalars and vectors alike, to all lanes.
#define simd_map(f, a) \
  ({ __auto_type a__ = (a); simd__make_chunks(__typeof__(a__), f(a__.chunk__[i__])); })
#define simd_map2(f, a, b)                                                     \
  ({                                                                           \
    simd__operands(a, b);                                                      \
    simd__make_chunks(__typeof__(a__), f(a__.chunk__[i__], b__.chunk__[i__])); \
  })
#define simd_map3(f, a, b, c)                                                                    \
  ({                                                                                             \
    simd__operands(a, b);                                                                        \
    __auto_type c__ = simd__like(a__, c);                                                        \
    simd__make_chunks(__typeof__(a__), f(a__.chunk__[i__], b__.chunk__[i__], c__.chunk__[i__])); \
  })

#define simd_add(a, b) simd_map2(syclone_plus, a, b)
#define simd_sub(a, b) simd_map2(simd__minus, a, b)
#define simd_mul(a, b) simd_map2(syclone_multiplies, a, b)
#define simd_div(a, b) simd_map2(simd__divides, a, b)
#define simd_min(a, b) simd_map2(syclone_minimum, a, b)
#define simd_max(a, b) simd_map2(syclone_maximum, a, b)
#define simd_neg(a) simd_map(-, a)
#define simd_abs(a) simd_map(simd__magnitude, a)

// For floating-point lanes.
#define simd_fma(a, b, c) simd_map3(fma, a, b, c)

// For integer lanes. A shift's count is taken modulo the bits of a lane.
#define simd_rem(a, b) simd_map2(simd__modulus, a, b)
#define simd_and(a, b) simd_map2(syclone_bit_and, a, b)
#define simd_or(a, b) simd_map2(syclone_bit_or, a, b)
#define simd_xor(a, b) simd_map2(syclone_bit_xor, a, b)
#define simd_not(a) simd_map(~, a)
#define simd_shl(a, count) simd_map2(simd__shift_left, a, count)
#define simd_shr(a, count) simd_map2(simd__shift_right, a, count)

// A V from a value of as many lanes: by C's conversion, or by a scalar function of each lane.
#define simd_convert(V, v) simd_convert_with(V, (simd__lane_type(V)), v)
#define simd_convert_with(V, f, v)   \
  ({                                 \
    __auto_type v__ = (v);           \
    simd__assert_same_lanes(V, v__); \
    simd__make(V, f(v__.lane[i__])); \
  })

// Combines the lanes with an associative and commutative `op`, in a fixed order.
#define simd_reduce(op, v)                                             \
  ({                                                                   \
    __auto_type v__ = (v);                                             \
    _Pragma("unroll") for (int level__ = 5; level__ >= 0; level__--) { \
      int gap__ = 1 << level__;                                        \
      simd__each_lane(v__) {                                           \
        if (i__ < gap__ && i__ + gap__ < simd_lanes(v__))              \
          v__.lane[i__] = op(v__.lane[i__], v__.lane[i__ + gap__]);    \
      }                                                                \
    }                                                                  \
    v__.lane[0];                                                       \
  })

// The rest is private, and works on chunks of the caller's a__.

#define simd__minus(a, b) ((a) - (b))
#define simd__divides(a, b) ((a) / (b))
#define simd__modulus(a, b) ((a) % (b))

// fabs, or abs with its unsigned result read as the operand's type. A comparison would be shorter,
// but Clang turns it into an intrinsic that Oclgrind lacks.
#define simd__magnitude(a)                                        \
  simd__if(simd__is_real, fabs(simd__if(simd__is_real, a, 0.0f)), \
           simd__integer_magnitude(simd__if(simd__is_real, 0, a)))
#define simd__integer_magnitude(a) __builtin_astype(abs(a), simd__type_of(a))
#define simd__is_real (__builtin_classify_type(a__.lane[0]) == __builtin_classify_type(0.0f))

// A narrow scalar is promoted to int before a shift, and would wrap its count later than a vector.
#define simd__shift_left(a, count) ((a) << simd__wrap(count))
#define simd__shift_right(a, count) ((a) >> simd__wrap(count))
#define simd__wrap(count) ((count) & (simd__lane_type(a__))(8 * sizeof(a__.lane[0]) - 1))

#endif
