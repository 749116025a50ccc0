#define AT_2 (int2)(get_global_id(0), get_global_id(1))
#define AT_3 (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)
#define ITEM ((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0))

constant sampler_t exactly = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

#define READ(D, T, suffix)                                                       \
  kernel void read_##D##d_##T(global T##4 *out, read_only image##D##d_t image) { \
    out[ITEM] = read_image##suffix(image, exactly, AT_##D);                      \
  }
#define WRITE(D, T, suffix)                                                             \
  kernel void write_##D##d_##T(write_only image##D##d_t image, const global T##4 *in) { \
    write_image##suffix(image, AT_##D, in[ITEM]);                                       \
  }
#define EACH_TYPE(KERNEL, D) KERNEL(D, float, f) KERNEL(D, int, i) KERNEL(D, uint, ui)

#ifdef WRITES_3D
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
EACH_TYPE(WRITE, 3)
#else
EACH_TYPE(READ, 2)
EACH_TYPE(READ, 3)
EACH_TYPE(WRITE, 2)

kernel void measure(global int *out, read_only image2d_t flat, read_only image3d_t deep) {
  out[0] = get_image_height(flat), out[1] = get_image_width(flat);
  out[2] = get_image_depth(deep), out[3] = get_image_height(deep), out[4] = get_image_width(deep);
}
#endif
