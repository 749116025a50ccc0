//! Groups of accessors, as host tasks and `require` take them.

use bytemuck::Pod;

use crate::error::error;
use crate::memory::{HostPart, Uses};
use crate::{Accessor, HostAccessor, Result, TokenAccessor};

/// One accessor, a token's, `()`, or a tuple or `Vec` of such. A host task gets them in the same form.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an accessor, or a tuple or `Vec` of them",
    note = "pass a buffer or a `Usm` as `x.read()` or `x.read_write()`; a host task captures other values"
)]
pub trait Accessors {
    /// What a host task gets: a [`HostAccessor`] for each accessor, and `()` for a token.
    type Host<'a>;
    #[doc(hidden)]
    type Ticket: Send + 'static;

    #[doc(hidden)]
    fn declare(self, uses: &mut Uses) -> Result<Self::Ticket>;

    /// # Safety
    ///
    /// `parts` has a granted part for each use that was declared.
    #[doc(hidden)]
    unsafe fn open<'a>(ticket: &Self::Ticket, parts: &'a [HostPart]) -> Self::Host<'a>;
}

impl<T: Pod, const D: usize, M: 'static> Accessors for Accessor<T, D, M> {
    type Host<'a> = HostAccessor<'a, T, D, M>;
    type Ticket = usize;

    fn declare(self, uses: &mut Uses) -> Result<usize> {
        uses.push(self.access.into_use()?);
        Ok(uses.len() - 1)
    }

    unsafe fn open<'a>(index: &usize, parts: &'a [HostPart]) -> Self::Host<'a> {
        // SAFETY: the caller's promise.
        unsafe { HostAccessor::new(parts[*index], None) }
    }
}

impl Accessors for TokenAccessor {
    type Host<'a> = ();
    type Ticket = ();

    fn declare(self, uses: &mut Uses) -> Result<()> {
        self.0.into_use().map(|used| uses.push(used))
    }

    unsafe fn open((): &(), _: &[HostPart]) {}
}

impl<A: Accessors> Accessors for Vec<A> {
    type Host<'a> = Vec<A::Host<'a>>;
    type Ticket = Vec<A::Ticket>;

    fn declare(self, uses: &mut Uses) -> Result<Self::Ticket> {
        self.into_iter().map(|accessors| accessors.declare(uses)).collect()
    }

    unsafe fn open<'a>(tickets: &Self::Ticket, parts: &'a [HostPart]) -> Self::Host<'a> {
        // SAFETY: the caller's promise.
        tickets.iter().map(|ticket| unsafe { A::open(ticket, parts) }).collect()
    }
}

macro_rules! tuple {
    ($($type:ident $index:tt)*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($type: Accessors),*> Accessors for ($($type,)*) {
            type Host<'a> = ($($type::Host<'a>,)*);
            type Ticket = ($($type::Ticket,)*);

            fn declare(self, uses: &mut Uses) -> Result<Self::Ticket> {
                Ok(($(self.$index.declare(uses)?,)*))
            }

            unsafe fn open<'a>(ticket: &Self::Ticket, parts: &'a [HostPart]) -> Self::Host<'a> {
                // SAFETY: the caller's promise.
                unsafe { ($($type::open(&ticket.$index, parts),)*) }
            }
        }
    };
}
super::arguments::for_tuples!(tuple);

/// What a host task may return: `()`, or a `Result` with any error.
#[diagnostic::on_unimplemented(
    message = "a host task can't return `{Self}`",
    note = "return `()` or a `Result<(), E>`, and hand values out through a buffer or a channel"
)]
pub trait TaskResult {
    #[doc(hidden)]
    fn into_result(self) -> Result<()>;
}

impl TaskResult for () {
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

impl<E: std::fmt::Display> TaskResult for Result<(), E> {
    fn into_result(self) -> Result<()> {
        self.map_err(|cause| error!(HostTask, "{cause:#}"))
    }
}
