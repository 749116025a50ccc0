// SYCL's function objects, to pass to reductions and scans. They take scalars and vectors alike.
#ifndef SYCLONE_OPERATORS_H
#define SYCLONE_OPERATORS_H

#define syclone_plus(a, b) ((a) + (b))
#define syclone_multiplies(a, b) ((a) * (b))
#define syclone_bit_and(a, b) ((a) & (b))
#define syclone_bit_or(a, b) ((a) | (b))
#define syclone_bit_xor(a, b) ((a) ^ (b))

// OpenCL's own min and max are undefined for infinities, the identities of these two.
#define syclone_minimum(a, b) ((b) < (a) ? (b) : (a))
#define syclone_maximum(a, b) ((a) < (b) ? (b) : (a))

#endif
