//! How long a command will take, which decides its lane and whether it gets an OpenCL event.
//!
//! A guess only ever costs time: no result depends on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

/// Work above this is worth an event, and a lane of its own.
const LONG: Duration = Duration::from_micros(40);
const LONG_TRANSFER_BYTES: usize = 1 << 20;
const LONG_WITHOUT_LOOPS: usize = 1 << 20;
/// This many items fill a device, so running beside another command gains nothing.
const WIDE: usize = 1 << 15;
const TINY_WITHOUT_LOOPS: usize = 1 << 12;
const TINY_TRANSFER_BYTES: usize = 16 << 10;
const SAMPLE_EVERY: u32 = 1024;

#[derive(Clone, Default)]
pub struct Pace {
    pub long: bool,
    pub wide: bool,
    /// It is sure to take microseconds, whatever its arguments.
    pub tiny: bool,
    /// It needs a lane that profiles, and its events.
    pub timed: bool,
    /// Where its time goes when it is known.
    pub sample: Option<Sample>,
}

#[derive(Clone)]
pub struct Sample(Arc<Durations>, usize);

/// What a kernel with loops has been seen to take, for each power of two of items.
pub struct Durations {
    classes: [AtomicU8; 65],
    launches: AtomicU32,
}

const UNKNOWN: u8 = 0;
const SHORT: u8 = 1;

impl Pace {
    pub fn of_bytes(bytes: usize) -> Self {
        Self { long: bytes >= LONG_TRANSFER_BYTES, wide: true, tiny: bytes <= TINY_TRANSFER_BYTES, ..Self::default() }
    }

    /// A kernel without `durations` has no loop, so its items and the device's `speed` tell its time.
    #[inline]
    pub fn of_kernel(items: usize, speed: usize, durations: Option<&Arc<Durations>>) -> Self {
        let mut pace = Self { long: items >= LONG_WITHOUT_LOOPS * speed, wide: items >= WIDE, ..Self::default() };
        pace.tiny = durations.is_none() && items <= TINY_WITHOUT_LOOPS;
        if let Some(durations) = durations.filter(|_| !pace.long) {
            let (size, launches) = ((usize::BITS - items.leading_zeros()) as usize, durations.launches.load(Relaxed));
            durations.launches.store(launches.wrapping_add(1), Relaxed);
            let class = durations.classes[size].load(Relaxed);
            // The first launches may include the driver's own compiling, and arguments change the time.
            pace.timed =
                class == UNKNOWN || launches % SAMPLE_EVERY == 0 || (class != SHORT && launches.is_power_of_two());
            pace.long = class != SHORT;
            pace.sample = pace.timed.then(|| Sample(durations.clone(), size));
        }
        pace
    }

    pub fn timed_if(self, timed: bool) -> Self {
        Self { timed: self.timed || timed, ..self }
    }
}

impl Sample {
    pub fn note(&self, duration: Duration) {
        self.0.classes[self.1].store(SHORT + u8::from(duration >= LONG), Relaxed);
    }
}

impl Default for Durations {
    fn default() -> Self {
        Self { classes: [const { AtomicU8::new(UNKNOWN) }; 65], launches: AtomicU32::new(0) }
    }
}
