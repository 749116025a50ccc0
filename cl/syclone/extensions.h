// Turns on the optional scalar types that the device has, and quiets wide vectors. Private to the library.
#ifndef SYCLONE_EXTENSIONS_H
#define SYCLONE_EXTENSIONS_H

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// A program is compiled as one, so the calling convention of a vector that is wider than the CPU's doesn't matter.
#ifdef __has_warning
#if __has_warning("-Wpsabi")
#pragma clang diagnostic ignored "-Wpsabi"
#endif
#endif

#endif
