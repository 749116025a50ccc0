// The steps of a blocked Cholesky factorisation. The host defines TILE, the side of a tile.
#define AT(tile, i, j) tile[(i) * TILE + (j)]

// Makes row i of x that of x * transpose(l)^-1, up to column `end`.
static void substitute(global const float *l, global float *x, size_t i, size_t end) {
  for (size_t j = 0; j < end; j++) {
    float rest = AT(x, i, j);
    for (size_t k = 0; k < j; k++) rest -= AT(x, i, k) * AT(l, j, k);
    AT(x, i, j) = rest / AT(l, j, j);
  }
}

// One item replaces the lower triangle of a with its factor.
kernel void factor(global float *a) {
  for (size_t i = 0; i < TILE; i++) {
    substitute(a, a, i, i);
    float rest = AT(a, i, i);
    for (size_t k = 0; k < i; k++) rest -= AT(a, i, k) * AT(a, i, k);
    AT(a, i, i) = sqrt(rest);
  }
}

// x = x * transpose(l)^-1, with an item for each row.
kernel void solve(global const float *l, global float *x) { substitute(l, x, get_global_id(0), TILE); }

// c -= a * transpose(b), with an item for each element.
kernel void update(global const float *a, global const float *b, global float *c) {
  size_t i = get_global_id(1), j = get_global_id(0);
  float sum = 0;
  for (size_t k = 0; k < TILE; k++) sum += AT(a, i, k) * AT(b, j, k);
  AT(c, i, j) -= sum;
}
