//! Typed answers from the `clGet*Info` functions.

use std::ptr::null_mut;

use bytemuck::Pod;

use super::Raw;
use crate::Result;

pub trait Answer: Sized {
    /// `get` takes the room for the value, where to put it, and where to put its size.
    fn ask(get: impl Fn(usize, Raw, *mut usize) -> Result<()>) -> Result<Self>;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Answer for $number {
            fn ask(get: impl Fn(usize, Raw, *mut usize) -> Result<()>) -> Result<Self> {
                let mut value = Self::default();
                get(size_of::<Self>(), (&raw mut value).cast(), null_mut()).map(|()| value)
            }
        }
    )*};
}
numbers!(i32, u32, u64, usize, [usize; 3]);

impl Answer for bool {
    fn ask(get: impl Fn(usize, Raw, *mut usize) -> Result<()>) -> Result<Self> {
        u32::ask(get).map(|value| value != 0)
    }
}

impl<T: Pod> Answer for Vec<T> {
    fn ask(get: impl Fn(usize, Raw, *mut usize) -> Result<()>) -> Result<Self> {
        let mut size = 0;
        get(0, null_mut(), &mut size)?;
        let mut values = vec![T::zeroed(); size.div_ceil(size_of::<T>())];
        if size > 0 {
            get(size, values.as_mut_ptr().cast(), null_mut())?;
        }
        Ok(values)
    }
}

impl Answer for String {
    fn ask(get: impl Fn(usize, Raw, *mut usize) -> Result<()>) -> Result<Self> {
        Vec::ask(get).map(|bytes| String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_owned())
    }
}
