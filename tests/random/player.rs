//! One thread of a random program: each step changes the buffers and their expected values alike.

use fastrand::Rng;
use syclone::{Accessor, Event, Handler, HostAccessor, NdRange, Queue, ReadOnly, Result, Writable};

use crate::array::{Array, Tile, overlap, random_shape};
use crate::world::{CAUSE, KERNELS, World};

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Fill,
    Copy,
    SetTile,
    MixTile,
    MixRow,
    MixRowStaged,
    HostTask,
    FailingHostTask,
}
use Action::*;

impl Action {
    fn keeps_contents(self) -> bool {
        !matches!(self, Fill | Copy | SetTile)
    }

    fn result(self, old: u32, from: u32, salt: u32) -> u32 {
        match self {
            Fill => salt,
            Copy => from,
            SetTile => from.wrapping_add(salt),
            _ => old.wrapping_mul(3).wrapping_add(from).wrapping_add(salt),
        }
    }

    fn describe(
        self,
        h: &mut Handler<'_>,
        from: Accessor<u32, 2, ReadOnly>,
        to: Accessor<u32, 2, Writable>,
        salt: u32,
    ) -> Result<()> {
        let (items, kernel) = match self {
            Fill => return h.fill(to, salt),
            Copy => return h.copy(from, to),
            // Unwinding skips the panic hook, which would flood the log.
            FailingHostTask if salt.is_multiple_of(2) => {
                return h.host_task(to, |_| -> () { std::panic::resume_unwind(Box::new(CAUSE)) });
            }
            FailingHostTask => return h.host_task(to, |_| Err(CAUSE)),
            HostTask => return h.host_task((from, to), move |(from, mut to)| mix(&mut to, &from.to_vec(), salt)),
            SetTile => (2, 0),
            MixTile => (2, 1),
            MixRow => (to.shape()[1], 2),
            MixRowStaged => (to.shape()[1], 3),
        };
        // SAFETY: the tiles have one shape and don't overlap, and each element is one item's.
        unsafe { h.parallel_for(NdRange::new(items, 1), &KERNELS[kernel], (from, to, salt)) }
    }
}

fn mix<K>(to: &mut HostAccessor<'_, u32, 2, Writable, K>, from: &[u32], salt: u32) {
    to.rows_mut().flatten().zip(from).for_each(|(to, &from)| *to = HostTask.result(*to, from, salt));
}

pub struct Player<'w> {
    world: &'w World,
    random: Rng,
    /// Only then may it block while it has an array locked.
    is_alone: bool,
    /// Its latest command, and whether that must succeed.
    latest: (Event, bool),
}

impl<'w> Player<'w> {
    pub fn new(world: &'w World, seed: u64, is_alone: bool) -> Self {
        Self { world, random: Rng::with_seed(seed), is_alone, latest: (Event::default(), true) }
    }

    pub fn step(&mut self) {
        let queue = self.queue();
        let index = self.random.usize(..self.world.arrays.len());
        match self.random.u8(..64) {
            0..5 => self.read_on_host(index),
            5..8 => self.write_on_host(index),
            8..10 => self.move_data(index, queue),
            10 => assert_eq!(self.latest.0.wait().is_ok(), self.latest.1),
            11 => queue.wait_and_throw().unwrap(),
            12 => drop(queue.barrier().unwrap()),
            13 => {
                let mut array = self.world.arrays[index % self.world.replaceable].lock().unwrap();
                *array = Array::new(array.buffer.shape(), &mut self.random);
            }
            _ => self.submit(),
        }
    }

    fn queue(&mut self) -> &'w Queue {
        self.random.choice(&self.world.queues).unwrap()
    }

    fn any_tile(&mut self, array: &Array) -> Tile {
        array.tile(random_shape(array.buffer.shape(), &mut self.random), &mut self.random)
    }

    fn submit(&mut self) {
        let (world, queue) = (self.world, self.queue());
        let random = &mut self.random;
        let mut action = random.choice([Fill, Copy, SetTile, MixTile, MixRow, MixRowStaged, HostTask]).unwrap();
        if world.has_failures && random.u8(..48) == 0 {
            action = FailingHostTask;
        }
        let [source, target] = [(); 2].map(|()| random.usize(..world.arrays.len()));
        let mut arrays = vec![world.arrays[source.min(target)].lock().unwrap()];
        arrays.extend((source != target).then(|| world.arrays[source.max(target)].lock().unwrap()));
        let (source, target) = (usize::from(source > target), usize::from(target > source));

        let most = [0, 1].map(|axis| arrays.iter().map(|array| array.buffer.shape()[axis]).min().unwrap());
        let mut shape = random_shape(most, random);
        if matches!(action, MixRow | MixRowStaged) {
            shape[0] = 1;
        }
        let [from, to] = [source, target].map(|index| arrays[index].tile(shape, random));
        let is_foreign = arrays.iter().any(|array| array.home.is_some_and(|home| home != queue.device().platform()));
        if is_foreign || (source == target && overlap(&from, &to)) {
            return;
        }

        let (salt, follows) = (random.u32(..), random.u8(..8) == 0);
        let mut reading = arrays[source].read(&from);
        if random.u8(..32) == 0 {
            reading = reading.on_host();
        }
        let writing = arrays[target].write(&to, action.keeps_contents());
        let event = queue.submit(|h| {
            h.depends_on_all(follows.then_some(&self.latest.0));
            action.describe(h, reading, writing, salt)
        });

        let unread = || Some(vec![0; shape[0] * shape[1]]);
        let from = if action == Fill { unread() } else { arrays[source].expected(&from) };
        let old = if action.keeps_contents() { arrays[target].expected(&to) } else { unread() };
        let inputs = old.zip(from).filter(|_| action != FailingHostTask && (self.latest.1 || !follows));
        let results: Option<Vec<u32>> =
            inputs.map(|(old, from)| old.iter().zip(from).map(|(&old, from)| action.result(old, from, salt)).collect());
        arrays[target].expect(&to, results.as_deref());
        self.latest = (event.unwrap(), results.is_some());
    }

    fn move_data(&mut self, index: usize, queue: &Queue) {
        let array = self.world.arrays[index].lock().unwrap();
        let accessor = array.read(&self.any_tile(&array));
        let to_device = array.home.is_none() && self.random.bool();
        if to_device { queue.prefetch(accessor) } else { queue.update_host(accessor) }.unwrap();
    }

    /// Submits commands while a guard is alive, some of which it holds.
    fn submit_some(&mut self) {
        (0..self.random.u8(..6)).for_each(|_| self.submit());
    }

    fn read_on_host(&mut self, index: usize) {
        let array = self.world.arrays[index].lock().unwrap();
        let tile = self.any_tile(&array);
        let (accessor, expected) = (array.read(&tile), array.expected(&tile));
        let found = if self.is_alone && self.random.bool() {
            drop(array);
            accessor.host().inspect(|_| self.submit_some()).map(|guard| guard.to_vec())
        } else {
            let future = accessor.into_future();
            drop(array);
            if self.random.u8(..8) == 0 {
                return self.submit_some();
            }
            pollster::block_on(future).inspect(|_| self.submit_some()).map(|guard| guard.to_vec())
        };
        self.world.judge(&tile, found, expected);
    }

    fn write_on_host(&mut self, index: usize) {
        let mut array = self.world.arrays[index].lock().unwrap();
        let (tile, salt, keeps) = (self.any_tile(&array), self.random.u32(..), self.random.bool());
        let old = if keeps { array.expected(&tile) } else { Some(vec![0; tile[0].len() * tile[1].len()]) };
        // An access that fails changes nothing.
        if let Some(old) = &old {
            array.expect(&tile, Some(&old.iter().map(|&old| HostTask.result(old, 0, salt)).collect::<Vec<_>>()));
        }
        let future = array.write(&tile, keeps).into_future();
        drop(array);
        let found = pollster::block_on(future).map(|mut guard| {
            self.submit_some();
            if !keeps {
                guard.rows_mut().for_each(|row| row.fill(0));
            }
            let found = guard.to_vec();
            mix(&mut guard, &vec![0; found.len()], salt);
            found
        });
        self.world.judge(&tile, found, old);
    }
}
