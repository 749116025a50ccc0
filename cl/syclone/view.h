// Views: kernel parameters that bring an accessor's shape along, and take any offset at no cost.
#ifndef SYCLONE_VIEW_H
#define SYCLONE_VIEW_H

#include <syclone/extensions.h>

// Declares a parameter that takes one accessor. The runtime knows it by these names.
#define SYCLONE_VIEW(T, name) __global T *name##__base, long name##__offset, long8 name##__layout

// Hands a view on to a function that declares a SYCLONE_VIEW of its own.
#define syclone_view_pass(name) name##__base, name##__offset, name##__layout

// A pointer to the view's first element.
#define syclone_view_data(name) ((__typeof__(&*name##__base))((__global char *)name##__base + name##__offset))

// The length along a dimension of the accessor, counted row-major from 0 as on the host.
#define syclone_view_size(name, dimension) syclone_view__pick(name##__layout.s012, dimension)
#define syclone_view_count(name) ((size_t)(name##__layout.s0 * name##__layout.s1 * name##__layout.s2))

// Where a ranged accessor starts in its buffer.
#define syclone_view_offset(name, dimension) syclone_view__pick(name##__layout.s345, dimension)

// The elements from one row to the next.
#define syclone_view_pitch(name) ((size_t)name##__layout.s7)

#define syclone_at(name, i) (syclone_view_data(name)[i])
#define syclone_at2(name, i, j) (syclone_view_data(name)[(i) * name##__layout.s7 + (j)])
#define syclone_at3(name, i, j, k) (syclone_view_data(name)[(i) * name##__layout.s6 + (j) * name##__layout.s7 + (k)])

#define syclone_view__pick(three, dimension) \
  ((size_t)((dimension) == 0 ? (three).s0 : (dimension) == 1 ? (three).s1 : (three).s2))

#endif
