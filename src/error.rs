//! The one error type. Clones of an error share whether the user has been told of it.

use std::fmt::{self, Display};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs to match on. The error's text says the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no OpenCL library, no driver, or no device that fits.
    NoDevice,
    /// A program could not be read or did not compile.
    Build,
    /// A kernel's arguments don't match its signature.
    Argument,
    /// A range, a shape or a size is out of bounds or doesn't match another.
    Shape,
    /// The call is not allowed in this state.
    Invalid,
    /// The device lacks a feature.
    Unsupported,
    /// The device or the host has too little memory.
    OutOfMemory,
    /// A host task panicked or returned an error.
    HostTask,
    /// The wait could never end.
    Deadlock,
    /// The wait took longer than [`set_timeout`](crate::set_timeout) allows.
    Timeout,
    /// `SYCLONE_CHECK` caught a kernel breaking a promise.
    Check,
    /// A file could not be written.
    Io,
    /// The driver reported a failure.
    Driver,
}

/// An error that names its cause. Cheap to clone.
///
/// ```
/// # use syclone::prelude::*;
/// let error = Queue::new()?.build("kernel void broken() { oops }").unwrap_err();
/// assert_eq!(error.kind(), syclone::ErrorKind::Build);
/// assert!(error.to_string().contains("oops"));
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: Arc<String>,
    root: Arc<Root>,
}

struct Root {
    kind: ErrorKind,
    code: Option<i32>,
    reported: AtomicBool,
    /// The message of the command that failed first.
    cause: OnceLock<Arc<String>>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::with_code(kind, None, message.into())
    }

    #[cold]
    pub(crate) fn with_code(kind: ErrorKind, code: Option<i32>, message: String) -> Self {
        Self {
            message: Arc::new(message),
            root: Arc::new(Root { kind, code, reported: AtomicBool::new(false), cause: OnceLock::new() }),
        }
    }

    /// The kind of the root cause.
    pub fn kind(&self) -> ErrorKind {
        self.root.kind
    }

    /// The OpenCL status code, if the driver gave one.
    pub fn code(&self) -> Option<i32> {
        self.root.code
    }

    /// The same root cause, with what was going on put in front.
    #[cold]
    pub(crate) fn during(self, what: impl Display) -> Self {
        Self { message: Arc::new(format!("{what}: {self}")), root: self.root }
    }

    /// Makes this message the one that commands skipped for it will quote.
    pub(crate) fn mark_root_cause(self) -> Self {
        self.root.cause.get_or_init(|| self.message.clone());
        self
    }

    pub(crate) fn root_cause(self) -> Self {
        Self { message: self.root.cause.get_or_init(|| self.message).clone(), root: self.root }
    }

    /// Notes that the user gets this error now, so that no async handler repeats it.
    pub(crate) fn reported(self) -> Self {
        self.root.reported.store(true, Ordering::Relaxed);
        self
    }

    pub(crate) fn is_reported(&self) -> bool {
        self.root.reported.load(Ordering::Relaxed)
    }

    /// Describes a panic that was caught in the user's code.
    pub(crate) fn from_panic(payload: Box<dyn std::any::Any + Send>) -> Self {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        error!(HostTask, "panicked: {}", text.unwrap_or("(no message)"))
    }
}

/// Errors are equal when they have one root cause.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.root, &other.root)
    }
}

/// Reads like the message, since `main` and `unwrap` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error::error!($($error)+).into());
        }
    };
}

pub(crate) use {ensure, error};
