//! A value for each device, made on first use and read without a lock.

use once_cell::sync::OnceCell;

use crate::{Device, Result};

/// A list that only grows. Programs meet one device or a few.
pub struct PerDevice<T>(OnceCell<Box<Entry<T>>>);

struct Entry<T> {
    device: Device,
    value: OnceCell<T>,
    next: PerDevice<T>,
}

impl<T> Default for PerDevice<T> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<T> PerDevice<T> {
    /// An error is not kept: the next call tries again.
    #[inline]
    pub fn get_or_make(&self, device: Device, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let mut list = self;
        loop {
            let entry =
                list.0.get_or_init(|| Box::new(Entry { device, value: OnceCell::new(), next: Self::default() }));
            if entry.device == device {
                return entry.value.get_or_try_init(make);
            }
            list = &entry.next;
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |entry| entry.next.0.get()).filter_map(|entry| entry.value.get())
    }
}
