//! What can be passed to a kernel.

use std::marker::PhantomData;

use bytemuck::Pod;
use half::f16;

use super::Binder;
use crate::memory::ElementType;
use crate::schedule::Arg;
use crate::{Accessor, ImageAccessor, ReadOnly, Result, Sampler, TokenAccessor};

/// A kernel's arguments: one, or a tuple, array or `Vec` of them, nested to any depth.
///
/// | argument | parameter |
/// | --- | --- |
/// | [`Accessor`] | `global T*`, `constant T*` or `SYCLONE_VIEW(T, name)`; `const` for `read` |
/// | a number, a [vector](crate::vector), [`ByValue`], [`&Variable`](crate::Variable) | the same type |
/// | `usize` | any integer that can hold it |
/// | [`Local`], [`Reduction`](crate::Reduction) | `local T*` |
/// | [`ImageAccessor`], [`&Sampler`](Sampler) | `image2d_t` or `image3d_t`, `sampler_t` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be passed to a kernel",
    note = "pass a buffer, a `Usm` or an image as an accessor, such as `x.read()` or `x.read_write()`",
    note = "pass a struct as `ByValue(x)`, a `Variable` or a `Sampler` as `&x`, and a `bool` as an integer"
)]
pub trait Arguments {
    #[doc(hidden)]
    fn bind(self, binder: &mut Binder<'_>) -> Result<()>;
}

/// Any argument, for a list that is built at run time.
///
/// ```
/// # use syclone::prelude::*;
/// # use syclone::Argument;
/// # let queue = Queue::new()?;
/// let set = queue.build("kernel void set(global int* a, int value) { *a = value; }")?.kernel("set")?;
/// let a = Buffer::<i32>::new(1)?;
/// let arguments = vec![Argument::new(a.write()), Argument::new(7)];
/// // SAFETY: the kernel writes one element.
/// unsafe { queue.single_task(&set, arguments) }?;
/// assert_eq!(a.to_vec()?, [7]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Argument<'a>(Box<Bind<'a>>);

type Bind<'a> = dyn FnOnce(&mut Binder<'_>) -> Result<()> + 'a;

impl<'a> Argument<'a> {
    /// Hides the argument's type.
    pub fn new(argument: impl Arguments + 'a) -> Self {
        Self(Box::new(|binder| argument.bind(binder)))
    }
}

impl Arguments for Argument<'_> {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        self.0(binder)
    }
}

/// Local memory for each work-group: SYCL's `local_accessor`. It starts uninitialised.
///
/// ```
/// # use syclone::prelude::*;
/// # let queue = Queue::new()?;
/// let source = "kernel void mirror(global int* a, local int* tile) {
///     tile[get_local_id(0)] = a[get_global_id(0)];
///     barrier(CLK_LOCAL_MEM_FENCE);
///     a[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
/// }";
/// let (mirror, a) = (queue.build(source)?.kernel("mirror")?, Buffer::from_iter(0..6));
/// // SAFETY: each item touches its own element, and the tile has one for each item of a group.
/// unsafe { queue.parallel_for(NdRange::new(6, 3), &mirror, (a.read_write(), Local::<i32>::new(3))) }?;
/// assert_eq!(a.to_vec()?, [2, 1, 0, 5, 4, 3]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Local<T>(usize, PhantomData<T>);

impl<T: Pod> Local<T> {
    /// Room for this many elements.
    pub fn new(len: usize) -> Self {
        Self(len, PhantomData)
    }
}

impl<T: Pod> Arguments for Local<T> {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.local(ElementType::of::<T>(), self.0)
    }
}

/// Passes a struct by value, or an array as one vector. Its size must be that of the kernel's.
///
/// A struct must be [`Pod`], as a buffer's elements must: `repr(C)`, with its padding spelled out.
///
/// ```
/// # use syclone::prelude::*;
/// use syclone::{Pod, Zeroable, vector::Float3};
///
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[bytemuck(crate = "syclone::bytemuck")] // unless you depend on bytemuck yourself
/// #[repr(C)]
/// struct Body {
///     speed: Float3,
///     mass: f32,
///     padding: [f32; 3],
/// }
///
/// # let queue = Queue::new()?;
/// let source = "typedef struct { float3 speed; float mass; } Body;
///     kernel void momentum(Body body, global float3* out) { *out = body.mass * body.speed; }";
/// let (momentum, out) = (queue.build(source)?.kernel("momentum")?, Buffer::<Float3>::new(1)?);
/// let body = Body { speed: [1.0, 2.0, 3.0].into(), mass: 2.0, ..Body::zeroed() };
/// // SAFETY: the kernel writes one element.
/// unsafe { queue.single_task(&momentum, (ByValue(body), out.discard_write())) }?;
/// assert_eq!(*out.to_vec()?[0], [2.0, 4.0, 6.0]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ByValue<T>(pub T);

impl<T: Pod> Arguments for ByValue<T> {
    #[inline]
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.value(ElementType::of::<T>(), Arg::value(&self.0))
    }
}

/// Passes a `read` accessor for a pointer that is not `const`, where the kernel can't be edited.
/// The launch's safety promise then includes that the kernel doesn't write through it.
#[derive(Clone)]
pub struct Unchecked<T, const D: usize>(pub Accessor<T, D, ReadOnly>);

impl<T: Pod, const D: usize> Arguments for Unchecked<T, D> {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.memory(self.0.access, ElementType::of::<T>(), D, false)
    }
}

impl<T: Pod, const D: usize, M> Arguments for Accessor<T, D, M> {
    #[inline]
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.memory(self.access, ElementType::of::<T>(), D, true)
    }
}

impl Arguments for TokenAccessor {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        self.0.into_use().map(|used| binder.command.uses.push(used))
    }
}

impl Arguments for ImageAccessor {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.image(self.0.into_use()?)
    }
}

impl Arguments for &Sampler {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.sampler(self)
    }
}

impl Arguments for usize {
    #[inline]
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.integer(self as u64)
    }
}

macro_rules! by_value {
    ($($type:ty),*) => {$(
        impl $crate::Arguments for $type {
            #[inline]
            fn bind(self, binder: &mut $crate::queue::Binder<'_>) -> $crate::Result<()> {
                $crate::ByValue(self).bind(binder)
            }
        }
    )*};
}
pub(crate) use by_value;
by_value!(i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64);

impl<A: Arguments> Arguments for Vec<A> {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        self.into_iter().try_for_each(|argument| argument.bind(binder))
    }
}

impl<A: Arguments, const N: usize> Arguments for [A; N] {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        self.into_iter().try_for_each(|argument| argument.bind(binder))
    }
}

/// Invokes a macro with the types and indices of each tuple of up to 16.
macro_rules! for_tuples {
    ($each:ident) => {
        $crate::queue::arguments::for_tuples!($each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);
    };
    ($each:ident [$($done:tt)*]) => {
        $each!($($done)*);
    };
    ($each:ident [$($done:tt)*] $type:ident $index:tt $($rest:tt)*) => {
        $each!($($done)*);
        $crate::queue::arguments::for_tuples!($each [$($done)* $type $index] $($rest)*);
    };
}
pub(super) use for_tuples;

macro_rules! tuple {
    ($($type:ident $index:tt)*) => {
        impl<$($type: Arguments),*> Arguments for ($($type,)*) {
            #[inline]
            fn bind(self, _binder: &mut Binder<'_>) -> Result<()> {
                $(self.$index.bind(_binder)?;)*
                Ok(())
            }
        }
    };
}
for_tuples!(tuple);
