// One iteration is these three kernels in turn, with an item for each row. A `local` pointer is a reduction variable.

// q = A p, and pq = p . q. It also keeps rr, which `advance` replaces.
kernel void multiply(global const uint *starts, global const uint *columns, global const float *values,
                     global const float *p, global float *q, global const float *rr, global float *old_rr,
                     local float *pq) {
  size_t row = get_global_id(0);
  float sum = 0;
  for (uint at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * p[columns[at]];
  q[row] = sum;
  *pq += p[row] * sum;
  if (row == 0) *old_rr = *rr;
}

// Once the solution is exact both numbers are zero, and further iterations must change nothing.
static float ratio(float above, float below) { return below > 0 ? above / below : 0; }

// Steps along p, and sums the new rr = r . r.
kernel void advance(global const float *old_rr, global const float *pq, global const float *p, global const float *q,
                    global float *x, global float *r, local float *rr) {
  size_t i = get_global_id(0);
  float alpha = ratio(*old_rr, *pq);
  x[i] += alpha * p[i];
  r[i] -= alpha * q[i];
  *rr += r[i] * r[i];
}

// Turns p to the next direction.
kernel void turn(global const float *rr, global const float *old_rr, global const float *r, global float *p) {
  size_t i = get_global_id(0);
  p[i] = r[i] + ratio(*rr, *old_rr) * p[i];
}
