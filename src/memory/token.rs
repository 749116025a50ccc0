//! Ordering without data.

use std::borrow::Cow;

use super::{Access, Buffer, Mode, Placement, Region, Storage, Use};

/// Orders commands like a buffer, but has no data: for a file, a library's state, or anything else that
/// the runtime can't see. Failure follows it as it follows data.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let log = Token::new().named("log");
/// let (send, receive) = std::sync::mpsc::channel();
/// for line in 0..3 {
///     let send = send.clone();
///     queue.host_task(log.read_write(), move |()| send.send(line))?;
/// }
/// assert_eq!(receive.iter().take(3).collect::<Vec<_>>(), [0, 1, 2]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Token(Buffer<u8>);

/// A command's claim on a [`Token`]. It is no argument of a kernel, even where it stands among them.
#[derive(Clone)]
#[must_use = "an accessor does nothing until a command takes it"]
pub struct TokenAccessor(pub(crate) Access);

impl Token {
    /// A token that no command has used.
    pub fn new() -> Self {
        Self(Buffer::over(Storage::new(1, None), Region::run(0..1)))
    }

    /// Labels it in errors, graphs and traces.
    pub fn named(self, label: impl Into<Cow<'static, str>>) -> Self {
        Self(self.0.named(label))
    }

    /// Follows the last writer, beside other readers.
    pub fn read(&self) -> TokenAccessor {
        self.access(Mode::Read)
    }

    /// Follows all earlier users.
    pub fn read_write(&self) -> TokenAccessor {
        self.access(Mode::ReadWrite)
    }

    /// Follows all earlier users, and runs even if a writer failed.
    pub fn discard_write(&self) -> TokenAccessor {
        self.access(Mode::DiscardWrite)
    }

    fn access(&self, mode: Mode) -> TokenAccessor {
        TokenAccessor(Access::new(Use::new(self.0.storage.clone(), self.0.region, mode, Placement::Nowhere)))
    }
}

impl Default for Token {
    fn default() -> Self {
        Self::new()
    }
}
