kernel void center(global float *x, float mean) { x[get_global_id(0)] -= mean; }

kernel void relu(global float *y) { y[get_global_id(0)] = fmax(y[get_global_id(0)], 0); }
