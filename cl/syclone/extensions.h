// Turns on the optional scalar types that the device has. Private to the library.
#ifndef SYCLONE_EXTENSIONS_H
#define SYCLONE_EXTENSIONS_H

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#endif
