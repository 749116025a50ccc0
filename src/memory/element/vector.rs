//! OpenCL's vector types, with the device's size and alignment. A 3-vector takes the room of a 4-vector.
//!
//! ```
//! use syclone::vector::Float3;
//!
//! let mut position = Float3::from([1.0, 2.0, 3.0]);
//! position[2] += 1.0;
//! assert_eq!(*position, [1.0, 2.0, 4.0]);
//! assert_eq!(size_of::<Float3>(), 16);
//! ```

use std::any::TypeId;
use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use half::f16;

use super::{Number, Scalar};

macro_rules! vector {
    ($name:ident $scalar:ident $lanes:literal $stored:literal $alignment:literal) => {
        #[doc = concat!(stringify!($lanes), " lanes of `", stringify!($scalar), "`.")]
        #[derive(Clone, Copy, Default)]
        #[repr(C, align($alignment))]
        pub struct $name([$scalar; $stored]);

        // SAFETY: the lanes fill the type, and any bits are a number.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}

        impl From<[$scalar; $lanes]> for $name {
            fn from(lanes: [$scalar; $lanes]) -> Self {
                let mut vector = Self::default();
                *vector = lanes;
                vector
            }
        }

        impl Deref for $name {
            type Target = [$scalar; $lanes];

            fn deref(&self) -> &Self::Target {
                &self.0.as_chunks().0[0]
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0.as_chunks_mut().0[0]
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }

        crate::queue::by_value!($name);
    };
}

macro_rules! vectors {
    ($($scalar:ident: $v2:ident $v3:ident $v4:ident $v8:ident $v16:ident, $a2:literal $a4:literal $a8:literal $a16:literal;)*) => {
        $(
            vector!($v2 $scalar 2 2 $a2);
            vector!($v3 $scalar 3 4 $a4);
            vector!($v4 $scalar 4 4 $a4);
            vector!($v8 $scalar 8 8 $a8);
            vector!($v16 $scalar 16 16 $a16);
        )*

        #[inline]
        pub(super) fn lanes_of(id: TypeId) -> Option<(Scalar, u8)> {
            $(for (vector, lanes) in [TypeId::of::<$v2>(), TypeId::of::<$v3>(), TypeId::of::<$v4>(), TypeId::of::<$v8>(), TypeId::of::<$v16>()].into_iter().zip([2, 3, 4, 8, 16]) {
                if id == vector {
                    return Some((<$scalar as Number>::SCALAR, lanes));
                }
            })*
            None
        }
    };
}

vectors! {
    i8: Char2 Char3 Char4 Char8 Char16, 2 4 8 16;
    u8: Uchar2 Uchar3 Uchar4 Uchar8 Uchar16, 2 4 8 16;
    i16: Short2 Short3 Short4 Short8 Short16, 4 8 16 32;
    u16: Ushort2 Ushort3 Ushort4 Ushort8 Ushort16, 4 8 16 32;
    i32: Int2 Int3 Int4 Int8 Int16, 8 16 32 64;
    u32: Uint2 Uint3 Uint4 Uint8 Uint16, 8 16 32 64;
    i64: Long2 Long3 Long4 Long8 Long16, 16 32 64 128;
    u64: Ulong2 Ulong3 Ulong4 Ulong8 Ulong16, 16 32 64 128;
    f16: Half2 Half3 Half4 Half8 Half16, 4 8 16 32;
    f32: Float2 Float3 Float4 Float8 Float16, 8 16 32 64;
    f64: Double2 Double3 Double4 Double8 Double16, 16 32 64 128;
}
