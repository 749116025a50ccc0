//! The queues and arrays that the threads of a random program share.
//!
//! A thread locks the arrays of a command while it submits, which gives each array one order of submission.
//! Commands on other arrays, and on the other half of the same buffer, are submitted at the same time.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use fastrand::Rng;
use syclone::{Buffer, Device, Kernel, Program, Queue, Result, Usm, UsmKind, UsmOptions};

use crate::array::{Array, Tile};
use crate::player::Player;

/// Just over 64 KiB, from where a device that shares the host's memory uses a buffer in place.
const LARGE: [usize; 2] = [67, 251];
const SMALL: [usize; 2] = [24, 32];
pub const CAUSE: &str = "boom";

pub static KERNELS: LazyLock<[Kernel; 4]> = LazyLock::new(|| {
    let program = Program::new(include_str!("kernels.cl")).unwrap();
    ["set_tile", "mix_tile", "mix_row", "mix_row_staged"].map(|name| program.kernel(name).unwrap())
});

pub struct World {
    pub queues: Vec<Queue>,
    pub arrays: Vec<Mutex<Array>>,
    /// The first so many arrays are whole buffers, which a step may replace.
    pub replaceable: usize,
    /// Some host tasks fail.
    pub has_failures: bool,
    /// How many host accesses gave values, and how many gave the failure.
    pub verdicts: [AtomicUsize; 2],
}

impl World {
    pub fn new(devices: &[Device], large_buffers: usize, seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let shapes = std::iter::repeat_n(LARGE, large_buffers).chain([SMALL, [5, 7]]);
        let mut arrays: Vec<Array> = shapes.map(|shape| Array::new(shape, random)).collect();
        let (replaceable, halved) = (arrays.len(), Buffer::new(LARGE).unwrap());
        arrays.extend([0..100, 100..LARGE[1]].map(|half| Array::zeroed(halved.sub_buffer((.., half)).unwrap(), None)));
        let mut queues = Vec::new();
        for &device in devices {
            let builder = Queue::builder().device(device).async_handler(|errors| {
                errors.iter().for_each(|error| assert!(error.to_string().contains(CAUSE), "{error}"));
            });
            queues.extend([builder.clone(), builder.clone(), builder.in_order()].map(|queue| queue.build().unwrap()));
            for kind in [UsmKind::Shared, UsmKind::Device] {
                let backing = *random.choice(&device.info().usm_backings).unwrap();
                let usm = Usm::new(device, SMALL, UsmOptions::new(kind).backing(backing)).unwrap();
                arrays.push(Array::zeroed((*usm).clone(), Some(device.platform())));
            }
        }
        let arrays = arrays.into_iter().map(Mutex::new).collect();
        Self { queues, arrays, replaceable, has_failures: false, verdicts: Default::default() }
    }

    pub fn bytes(&self) -> usize {
        self.arrays.iter().map(|array| array.lock().unwrap().buffer.len() * size_of::<u32>()).sum()
    }

    /// Oclgrind interprets its kernels, and rusticl and remote devices take long over each call.
    fn is_slow(&self) -> bool {
        let device = self.queues[0].device();
        ["Oclgrind", "rusticl", "remote"]
            .iter()
            .any(|word| format!("{device} {}", device.info().version).contains(word))
    }

    /// Runs about `steps` steps in all, and checks every array.
    pub fn play(&self, seed: u64, threads: u64, steps: usize) {
        println!("seed {seed}, {threads} threads");
        let steps = if self.is_slow() { steps / 8 } else { steps };
        std::thread::scope(|scope| {
            for thread in 0..threads {
                let mut player = Player::new(self, seed << 8 | thread, threads == 1);
                scope.spawn(move || (0..steps / threads as usize).for_each(|_| player.step()));
            }
        });
        for array in &self.arrays {
            let array = array.lock().unwrap();
            let whole = array.whole();
            // One failed element would hide all the others.
            let rows = whole[0].clone().map(|row| [row..row + 1, whole[1].clone()]);
            for tile in if array.expected(&whole).is_some() { vec![whole.clone()] } else { rows.collect() } {
                self.judge(&tile, array.read(&tile).host().map(|guard| guard.to_vec()), array.expected(&tile));
            }
        }
        self.queues.iter().for_each(|queue| queue.wait_and_throw().unwrap());
    }

    /// Fails unless the host got the expected values, or the failure where none are expected.
    pub fn judge(&self, tile: &Tile, found: Result<Vec<u32>>, expected: Option<Vec<u32>>) {
        self.verdicts[usize::from(found.is_err())].fetch_add(1, Relaxed);
        match (found, expected) {
            (Ok(found), Some(expected)) => {
                let difference = found.iter().zip(&expected).enumerate().find(|(_, (a, b))| a != b);
                assert_eq!((found.len(), difference), (expected.len(), None), "in {tile:?}");
            }
            (Ok(_), None) => panic!("failed data was handed out in {tile:?}"),
            (Err(error), expected) => assert!(expected.is_none() && error.to_string().contains(CAUSE), "{error}"),
        }
    }
}
