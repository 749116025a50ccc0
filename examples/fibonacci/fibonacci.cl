kernel void set(global int *out, int value) { *out = value; }

kernel void add(global int *out, global const int *a, global const int *b) { *out = *a + *b; }
