#include <syclone/simd.h>
#include <syclone/view.h>

// Each width gets a row of `pitch` elements.
#define WIDTH(N)                                                                 \
  {                                                                              \
    typedef simd(T, N) V;                                                        \
    simd_store(out + to, simd_add(simd_load(V, in + from), simd_iota(V, 1, 1))); \
    out += pitch;                                                                \
  }

kernel void widths(global T *out, const global T *in, uint from, uint to, uint pitch) { WIDTHS }

typedef simd(T, 8) eight;

// Adds 1 to each element. The last items have a part of a value, or nothing.
kernel void tail(SYCLONE_VIEW(T, x)) {
  uint at = get_global_id(0) * simd_lanes(eight), count = syclone_view_count(x);
  global T *mine = syclone_view_data(x) + at;
  simd_store_partial(mine, simd_add(simd_load_partial(eight, mine, count - at), 1), count - at);
}

// Storage in half precision needs no extension.
kernel void halves(global half *out, const global half *in, uint at) {
  vstore_half(2 * vload_half(0, in + at), 0, out + at);
  vstore_half3(2 * vload_half3(0, in + at + 1), 0, out + at + 1);
  vstore_half8(2 * vload_half8(0, in + at + 4), 0, out + at + 4);
}
