#include <syclone/extensions.h>
#include <syclone/view.h>

// The lone scalar comes first, so that the vectors need padding before them.
#define NUMBERS(T)                                                                            \
  kernel void numbers_##T(global T *out, T a, T##16 b, T##3 c, T##8 d, T##2 e, T##4 f, T g) { \
    out[0] = a, vstore16(b, 0, out + 1), vstore3(c, 0, out + 17), vstore8(d, 0, out + 20);    \
    vstore2(e, 0, out + 28), vstore4(f, 0, out + 30), out[34] = g;                            \
  }

NUMBERS(char)
NUMBERS(uchar)
NUMBERS(short)
NUMBERS(ushort)
NUMBERS(int)
NUMBERS(uint)
NUMBERS(long)
NUMBERS(ulong)
NUMBERS(float)
#ifdef cl_khr_fp16
NUMBERS(half)
#endif
#ifdef cl_khr_fp64
NUMBERS(double)
#endif

kernel void integers(global long *out, char a, ulong b, uchar c, int d, short e, long f, ushort g, uint h) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g, out[7] = h;
}

#define FOUR(f, x) f(x##0) f(x##1) f(x##2) f(x##3)
#define SIXTEEN(f, x) FOUR(f, x##0) FOUR(f, x##1) FOUR(f, x##2) FOUR(f, x##3)
#define DECLARE(x) , int x##_value, const global int *x##_pointer
#define STORE(x) *out++ = x##_value, *out++ = *x##_pointer;

kernel void many(global int *out SIXTEEN(DECLARE, a) SIXTEEN(DECLARE, b)) { SIXTEEN(STORE, a) SIXTEEN(STORE, b) }

kernel void spaces(global int *out, const global int *restrict a, constant int *b, local int *c, int d) {
  size_t i = get_global_id(0);
  *c = a[i] * d;
  out[i] = *c + b[i];
}

static void copy_view(global int *out, SYCLONE_VIEW(const int, from), int dimensions) {
  for (size_t i = 0; i < syclone_view_size(from, 0); i++)
    for (size_t j = 0; j < syclone_view_size(from, 1); j++)
      for (size_t k = 0; k < syclone_view_size(from, 2); k++)
        *out++ = dimensions == 1   ? syclone_at(from, i)
                 : dimensions == 2 ? syclone_at2(from, i, j)
                                   : syclone_at3(from, i, j, k);
}

kernel void view(global int *out, SYCLONE_VIEW(const int, from), int dimensions) {
  for (int d = 0; d < dimensions; d++) *out++ = syclone_view_size(from, d), *out++ = syclone_view_offset(from, d);
  *out++ = syclone_view_count(from), *out++ = *syclone_view_data(from);
  if (dimensions > 1) *out++ = syclone_view_pitch(from);
  copy_view(out, syclone_view_pass(from), dimensions);
}
