//! The end of the process. Drivers crash if they are torn down with work running, so that work is
//! finished first, and the runtime's threads stop calling them. Held commands never run.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::timeout;
use crate::device::known_devices;
use crate::{driver, trace};

static INSTALLED: Once = Once::new();
static ENDING: AtomicBool = AtomicBool::new(false);
static ALIVE: AtomicUsize = AtomicUsize::new(0);

/// While one exists, the drivers are whole.
pub struct Alive(());

pub fn alive() -> Option<Alive> {
    ALIVE.fetch_add(1, SeqCst);
    let counted = Alive(());
    (!ENDING.load(SeqCst)).then_some(counted)
}

impl Drop for Alive {
    fn drop(&mut self) {
        ALIVE.fetch_sub(1, SeqCst);
    }
}

/// A driver adds exit handlers whenever it first compiles something, and they run before ours. The main thread's
/// destructors run before them all.
struct EndOfMain;

impl Drop for EndOfMain {
    fn drop(&mut self) {
        if INSTALLED.is_completed() {
            shut_down();
        }
    }
}

thread_local! {
    static END_OF_MAIN: EndOfMain = const { EndOfMain };
}

/// The main thread may never call this crate, so it gets its destructor when the program is loaded.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        // SAFETY: neither call touches memory.
        if unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) } {
            END_OF_MAIN.with(|_| ());
        }
    }
    at_load
};

/// Call it once the drivers are loaded: exit handlers run last to first.
pub fn install() {
    INSTALLED.call_once(come_first);
    if cfg!(not(target_os = "linux")) && std::thread::current().name() == Some("main") {
        _ = END_OF_MAIN.try_with(|_| ());
    }
}

/// Puts our exit handler before those that the drivers have added so far, for an `exit` on another thread.
pub fn come_first() {
    if !ENDING.load(SeqCst) {
        // SAFETY: the handler is a plain function that doesn't unwind.
        unsafe { libc::atexit(shut_down) };
    }
}

extern "C" fn shut_down() {
    // On Windows the other threads are gone by now, perhaps with locks held.
    if ENDING.swap(true, SeqCst) || cfg!(windows) {
        return;
    }
    on_a_new_thread(finish_all);
}

/// The exiting thread has lost its thread-locals, and Oclgrind's calls write to them regardless.
#[cfg(unix)]
fn on_a_new_thread(work: fn()) {
    extern "C" fn start(work: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: it points to the caller's function pointer, and the caller waits.
        (unsafe { *work.cast::<fn()>() })();
        std::ptr::null_mut()
    }
    let mut thread = std::mem::MaybeUninit::uninit();
    // SAFETY: a thread that was made is joined once. `std::thread` would need this one's thread-locals.
    unsafe {
        match libc::pthread_create(thread.as_mut_ptr(), std::ptr::null(), start, (&raw const work).cast_mut().cast()) {
            0 => _ = libc::pthread_join(thread.assume_init(), std::ptr::null_mut()),
            _ => work(),
        }
    }
}

#[cfg(not(unix))]
fn on_a_new_thread(work: fn()) {
    work();
}

fn finish_all() {
    let deadline = timeout::deadline();
    while ALIVE.load(SeqCst) > 0 && deadline.is_none_or(|end| Instant::now() < end) {
        std::thread::sleep(Duration::from_micros(100));
    }
    let devices = known_devices();
    let finished = devices.iter().filter(|device| device.lanes().tails().wait().is_err()).count() == 0;
    devices.iter().flat_map(|device| device.lanes().accounts()).for_each(|account| drop(account.throw()));
    if finished {
        trace::write_requested();
        for device in devices {
            device.trim_memory();
            device.lanes().iter().for_each(super::Lane::close);
        }
    }
    driver::abandon_handles();
}
