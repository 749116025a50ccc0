kernel void sample_2d(global float *out, read_only image2d_t image, sampler_t sampler, const global float4 *at) {
  out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].xy).y;
}

kernel void sample_3d(global float *out, read_only image3d_t image, sampler_t sampler, const global float4 *at) {
  out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]).y;
}
