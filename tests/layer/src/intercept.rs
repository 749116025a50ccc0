//! The plumbing that every intercepted call shares: its C signature, counting, faults and handle checks.

use crate::driver::{Handle, Result};
use crate::object::{Kind, state};
use crate::{fault, report};
use opencl_sys::CL_INVALID_VALUE;
use std::ffi::c_void;

/// Defines intercepted calls, and an `install` function that enters them in a dispatch table.
///
/// A call is `form name(parameters);` to pass it on, or `form name(parameters) => |driver| body;`.
///
/// | form | parameters that it adds | `driver` is | the body gives |
/// | --- | --- | --- | --- |
/// | `status` | | a closure that passes the call on | `Result` |
/// | `void` | | the same | `Result`, which is dropped |
/// | `pointer` | | the same | `Result<Handle>`; an error becomes null |
/// | `create` | the error code | the same | `Result<Handle>` |
/// | `query` | capacity, value, size | a closure that asks the driver | `Result<Info>` |
/// | `enqueue` | wait list, event | a `Command` to submit | `Result` |
///
/// The names of parameters matter: see `handle!` and `when_blocking!`.
macro_rules! intercept {
    (in $table:path: $type:ty; $($form:ident $name:ident $parameters:tt $(=> |$driver:pat_param| $body:expr)?;)*) => {
        $(define!($form $table, $name $parameters $(|$driver| $body)?);)*

        pub fn install(table: &mut $type) {
            $(
                table.$name = Some($name);
                $crate::report::add(concat!("calls.", stringify!($name)), 0);
            )*
        }
    };
    ($($calls:tt)*) => {
        intercept!(in $crate::driver::CORE: opencl_sys::cl_icd::cl_icd_dispatch; $($calls)*);
    };
}

macro_rules! define {
    (query $table:path, $name:ident($($p:ident: $t:ty),*)) => {
        // Passed on as it is, since some queries read their value as well.
        define!(status $table, $name($($p: $t,)* capacity: usize, value: Handle, size: *mut usize));
    };
    (enqueue $table:path, $name:ident $parameters:tt) => {
        define!(enqueue $table, $name $parameters |command| command.submit());
    };
    ($form:ident $table:path, $name:ident $parameters:tt) => {
        define!($form $table, $name $parameters |driver| driver());
    };
    (status $table:path, $name:ident($($p:ident: $t:ty),*) |$driver:pat_param| $body:expr) => {
        define!(@ $name($($p: $t),*) -> i32, $crate::driver::status, {
            let $driver = || $crate::driver::check(driver!($table, $name($($p),*)));
            $body
        });
    };
    (void $table:path, $name:ident($($p:ident: $t:ty),*) |$driver:pat_param| $body:expr) => {
        define!(@ $name($($p: $t),*) -> (), drop, {
            let $driver = || driver!($table, $name($($p),*));
            $body
        });
    };
    (pointer $table:path, $name:ident($($p:ident: $t:ty),*) |$driver:pat_param| $body:expr) => {
        define!(@ $name($($p: $t),*) -> Handle, Result::unwrap_or_default, {
            let $driver = || driver!($table, $name($($p),*));
            $body
        });
    };
    (create $table:path, $name:ident($($p:ident: $t:ty),*) |$driver:pat_param| $body:expr) => {
        define!(@ $name($($p: $t,)* error: *mut i32) -> Handle, |result: Result<Handle>| {
            // SAFETY: the application passes null or a place for the code.
            unsafe { $crate::intercept::store(error, $crate::driver::status(result.map(drop))) };
            result.unwrap_or_default()
        }, {
            let $driver = || $crate::driver::create(|error| driver!($table, $name($($p,)* error)));
            $body
        });
    };
    (query $table:path, $name:ident($($p:ident: $t:ty),*) |$driver:pat_param| $body:expr) => {
        define!(status $table, $name($($p: $t,)* capacity: usize, value: Handle, size: *mut usize) |_| {
            let $driver = || info!($name($($p),*));
            let answer: Result<$crate::driver::Info> = $body;
            // SAFETY: the application gives room for `capacity` bytes.
            unsafe { $crate::intercept::reply(&answer?.0, capacity, value, size) }
        });
    };
    (enqueue $table:path, $name:ident($queue:ident: $q:ty $(, $p:ident: $t:ty)*) |$command:pat_param| $body:expr) => {
        define!(status $table, $name($queue: $q, $($p: $t,)* count: u32, waits: *const Handle, out: *mut Handle) |_| {
            let enqueue = |count, waits, out| {
                driver!($table, $name($queue, $(when_blocking!($p, opencl_sys::CL_FALSE, $p),)* count, waits, out))
            };
            let blocking = [$(when_blocking!($p, $p != 0, false)),*].contains(&true);
            // SAFETY: the application's wait list and place for an event.
            let $command = unsafe { $crate::command::Command::new($queue, blocking, count, waits, out, &enqueue) }?;
            $body
        });
    };
    (@ $name:ident($($p:ident: $t:ty),*) -> $returns:ty, $finish:expr, $body:block) => {
        #[allow(non_snake_case)]
        unsafe extern "C" fn $name($($p: $t),*) -> $returns {
            let (finish, key) = ($finish, concat!("calls.", stringify!($name)));
            finish($crate::intercept::enter(key, &[$(handle!($p, $p)),*], || $body))
        }
    };
}

/// A parameter with one of these names must be a live object of that kind.
#[rustfmt::skip]
macro_rules! handle {
    (context, $value:ident) => { Some(($crate::object::Kind::Context, $value)) };
    (queue, $value:ident) => { Some(($crate::object::Kind::Queue, $value)) };
    (mem, $value:ident) => { Some(($crate::object::Kind::Mem, $value)) };
    (to_mem, $value:ident) => { handle!(mem, $value) };
    (program, $value:ident) => { Some(($crate::object::Kind::Program, $value)) };
    (kernel, $value:ident) => { Some(($crate::object::Kind::Kernel, $value)) };
    (event, $value:ident) => { Some(($crate::object::Kind::Event, $value)) };
    (sampler, $value:ident) => { Some(($crate::object::Kind::Sampler, $value)) };
    ($other:ident, $value:ident) => { None };
}

/// Picks out the parameter named `blocking`: the driver never blocks in an enqueue, the layer waits after it.
#[rustfmt::skip]
macro_rules! when_blocking {
    (blocking, $then:expr, $otherwise:expr) => { $then };
    ($other:ident, $then:expr, $otherwise:expr) => { $otherwise };
}

/// Counts a call and runs its body, unless a fault or a dead handle stops it.
pub fn enter<T>(key: &'static str, handles: &[Option<(Kind, Handle)>], body: impl FnOnce() -> Result<T>) -> Result<T> {
    let name = &key["calls.".len()..];
    report::CURRENT_CALL.set(name);
    let fault = fault::on_call(name, report::add(key, 1));
    if !fault::is_release(name) {
        fault?;
    }
    handles.iter().flatten().try_for_each(|&(kind, handle)| state().check_live(kind, handle))?;
    let result = body();
    fault.and(result)
}

/// # Safety
/// `place` is null or writable.
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the caller's promise.
        unsafe { place.write(value) };
    }
}

/// # Safety
/// `first` is null or points to `count` elements that outlive the result.
pub unsafe fn list<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// Answers a query.
///
/// # Safety
/// `value` is null or has room for `capacity` bytes, and `size` is null or writable.
pub unsafe fn reply(answer: &[u8], capacity: usize, value: *mut c_void, size: *mut usize) -> Result {
    if !value.is_null() {
        if capacity < answer.len() {
            return Err(CL_INVALID_VALUE);
        }
        // SAFETY: the caller's promise.
        unsafe { answer.as_ptr().copy_to(value.cast(), answer.len()) };
    }
    // SAFETY: the caller's promise.
    unsafe { store(size, answer.len()) };
    Ok(())
}
