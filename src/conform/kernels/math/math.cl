#include <syclone/extensions.h>

#define FUNCTION(index, call) \
  case index: out[i] = call; break;

// One kernel for all, since a driver takes longer to compile a kernel than to run any of these.
kernel void evaluate(global T *out, const global T *operands, uint function) {
  size_t i = get_global_id(0);
  T x = operands[3 * i], y = operands[3 * i + 1], z = operands[3 * i + 2];
  int n = (int)(i % 15) - 7;
  switch (function) { FUNCTIONS }
}
