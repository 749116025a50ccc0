//! Functions that a kernel passes its `local` variables to.

use super::*;

#[test]
fn a_helper_reaches_the_kernels_local_variable_however_it_is_declared() {
    let source = "#include <syclone/atomic.h>
        #include <syclone/simd.h>
        #include <syclone/sub_group.h>
        static constant int numbers[] = {20, 22};
        LINKAGE __attribute__((noinline)) void put(local int* cell) { *cell = numbers[0] + numbers[1]; }
        kernel void k(global int* x) { local int *none = 0, cell; put(&cell); *x = cell; }";
    for linkage in ["", "static", "static inline", "static __inline", "static __inline__"] {
        assert_eq!(value_of(Source::new(source).define("LINKAGE", linkage)), 42, "{linkage}");
    }
}
