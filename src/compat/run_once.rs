//! A memoiser for building graphs recursively.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::Result;
use crate::error::ensure;

/// CUDASTF's `run_once`: computes a value once for each key. The computation may ask for other keys.
///
/// ```
/// use syclone::compat::RunOnce;
///
/// fn paths(steps: u32, known: &RunOnce<u32, u64>) -> syclone::Result<u64> {
///     known.run_once(steps, || Ok(if steps < 2 { 1 } else { paths(steps - 1, known)? + paths(steps - 2, known)? }))
/// }
/// let known = RunOnce::new();
/// assert_eq!(paths(80, &known)?, 37_889_062_373_143_906);
/// assert_eq!(known.len(), 81);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct RunOnce<K, V>(Mutex<HashMap<K, Arc<Entry<V>>>>);

struct Entry<V> {
    value: OnceCell<V>,
    computing: Mutex<Option<ThreadId>>,
}

/// Clears `computing`, on a panic too.
struct Computing<'a>(&'a Mutex<Option<ThreadId>>);

impl Drop for Computing<'_> {
    fn drop(&mut self) {
        *self.0.lock() = None;
    }
}

impl<K: Eq + Hash, V: Clone> RunOnce<K, V> {
    /// A cache with no values.
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// The value for `key`, from `compute` if it has none. Other threads that ask meanwhile wait for it.
    /// An error is not kept, so the next call tries again.
    pub fn run_once(&self, key: K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        let new = || Arc::new(Entry { value: OnceCell::new(), computing: Mutex::new(None) });
        let (entry, me) = (self.0.lock().entry(key).or_insert_with(new).clone(), Some(thread::current().id()));
        ensure!(*entry.computing.lock() != me, Deadlock, "a `run_once` computation asks for its own key");
        let value = entry.value.get_or_try_init(|| {
            *entry.computing.lock() = me;
            let _computing = Computing(&entry.computing);
            compute()
        });
        value.cloned()
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.0.lock().values().filter(|entry| entry.value.get().is_some()).count()
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<K: Eq + Hash, V: Clone> Default for RunOnce<K, V> {
    fn default() -> Self {
        Self::new()
    }
}
