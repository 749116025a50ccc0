//! The bytes that move. Each test is a process of its own, since a device counts for all of it.

use syclone::prelude::*;

use crate::common::Child;
use crate::plate::{self, Plate};
use crate::{all_queues, skip};

const LEN: usize = 1000;
const BYTES: u64 = 4 * LEN as u64;

/// The bytes that have come to a device from the host, left it for the host, and come from other devices.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Moved {
    up: u64,
    down: u64,
    direct: u64,
}

/// Two devices, of which each has copies of its own.
struct Pair([Queue; 2]);

impl Pair {
    /// Runs `test` with each device and the next.
    fn each(test: impl Fn(&Self)) {
        if !crate::common::in_child() && all_queues().len() < 2 {
            return skip("it needs two devices");
        }
        Child::new().run(|| {
            let queues = all_queues();
            queues.iter().for_each(|queue| queue.device().set_memory_budget(Some(64 << 20)));
            queues.array_windows().for_each(|pair| test(&Self(pair.clone())));
        });
    }

    /// What moves at each device for the commands that `work` submits.
    fn moved_by(&self, work: impl FnOnce()) -> [Moved; 2] {
        let stats = || {
            self.0.iter().for_each(|queue| queue.wait().unwrap());
            self.0.each_ref().map(|queue| queue.device().memory_stats())
        };
        let before = stats();
        work();
        let after = stats();
        [0, 1].map(|i| Moved {
            up: after[i].uploaded - before[i].uploaded,
            down: after[i].downloaded - before[i].downloaded,
            direct: after[i].from_devices - before[i].from_devices,
        })
    }

    /// What it takes for each device to get so many bytes from the other: within a context, not the host.
    fn exchange(&self, bytes: [u64; 2]) -> [Moved; 2] {
        let shares_context = self.0[0].device().platform() == self.0[1].device().platform();
        [0, 1].map(|i| match shares_context {
            true => Moved { direct: bytes[i], ..Moved::default() },
            false => Moved { up: bytes[i], down: bytes[1 - i], direct: 0 },
        })
    }
}

/// A kernel that adds `from` to `to` on a queue.
fn adder() -> impl Fn(&Queue, syclone::Accessor<i32>, &Buffer<i32>) {
    let source =
        "kernel void add(global const int* from, global int* to) { to[get_global_id(0)] += from[get_global_id(0)]; }";
    let add = Program::new(source).unwrap().kernel("add").unwrap();
    move |queue, from, to| {
        assert_eq!(from.shape(), to.shape());
        // SAFETY: each item touches its own elements, and the two have one length.
        unsafe { queue.parallel_for(to.len(), &add, (from, to.read_write())) }.unwrap();
    }
}

#[test]
fn only_halos_move_between_steps() {
    Pair::each(|pair| {
        let (side, steps) = (33, 5);
        let mut plate = Plate::new(side).unwrap();
        let row = 4 * side as u64;
        let first = pair.moved_by(|| plate.advance(&pair.0, 1).unwrap());
        assert_eq!(first, [16 + 1, 17 + 1].map(|rows| Moved { up: rows * row, ..Moved::default() }));
        for _ in 1..steps {
            assert_eq!(pair.moved_by(|| plate.advance(&pair.0, 1).unwrap()), pair.exchange([row; 2]));
        }
        let last = pair.moved_by(|| {
            let expected = plate::on_host(side, steps);
            approx::assert_relative_eq!(plate.now.to_vec().unwrap()[..], expected[..], max_relative = 1e-6);
        });
        assert_eq!(last, [16, 17].map(|rows| Moved { down: rows * row, ..Moved::default() }));
    });
}

#[test]
fn data_moves_only_where_it_is_stale_and_needed() {
    Pair::each(|pair| {
        let (add, [first, second]) = (adder(), &pair.0);
        let [data, sum] = [(); 2].map(|()| Buffer::<i32>::new(LEN).unwrap());
        let (part, nothing) = (Buffer::<i32>::new(10).unwrap(), [Moved::default(); 2]);
        assert_eq!(pair.moved_by(|| drop(first.fill(data.discard_write(), 1).unwrap())), nothing);

        assert_eq!(pair.moved_by(|| add(second, data.read().range(503..513), &part)), pair.exchange([0, 40]));
        assert_eq!(pair.moved_by(|| add(second, data.read(), &sum)), pair.exchange([0, BYTES - 40]));
        assert_eq!(pair.moved_by(|| add(second, data.read(), &sum)), nothing);

        first.fill(data.discard_write().range(7..10), 5).unwrap();
        assert_eq!(pair.moved_by(|| add(second, data.read(), &sum)), pair.exchange([0, 12]));

        first.fill(data.discard_write(), 8).unwrap();
        assert_eq!(pair.moved_by(|| drop(second.fill(data.discard_write(), 9).unwrap())), nothing);

        assert_eq!(part.to_vec().unwrap(), [1; 10]);
        assert_eq!(sum.to_vec().unwrap(), Vec::from_iter((0..LEN).map(|i| if (7..10).contains(&i) { 7 } else { 3 })));
        assert_eq!(data.to_vec().unwrap(), [9; LEN]);
    });
}

#[test]
fn read_only_data_stays_valid_everywhere_until_it_is_written() {
    Pair::each(|pair| {
        let (add, table) = (adder(), Buffer::from_vec(vec![1; LEN]));
        let sums = [(); 2].map(|()| Buffer::<i32>::new(LEN).unwrap());
        let read_everywhere = || {
            pair.0.iter().zip(&sums).for_each(|(queue, sum)| add(queue, table.read(), sum));
            assert_eq!(table.host_read().unwrap()[1], 1);
        };
        let uploads = |up| [Moved { up, ..Moved::default() }; 2];
        assert_eq!(pair.moved_by(read_everywhere), uploads(BYTES));
        assert_eq!(pair.moved_by(read_everywhere), uploads(0));
        table.write().range(..1).host().unwrap()[0] = 10;
        assert_eq!(pair.moved_by(read_everywhere), uploads(4));
        sums.iter().for_each(|sum| assert_eq!(sum.host_read().unwrap()[..2], [12, 3]));
    });
}

#[test]
fn a_remote_device_gets_copies_with_no_budget() {
    if std::env::var_os(crate::dead_server::SERVERS).is_none() {
        return skip("it needs PoCL-Remote");
    }
    Child::new().run(|| {
        for queue in all_queues() {
            assert!(!queue.device().has(Aspect::HostUnifiedMemory));
            queue.prefetch(Buffer::from_vec(vec![1u8; 1 << 20]).read()).unwrap().wait().unwrap();
            assert_eq!(queue.device().memory_stats().uploaded, 1 << 20);
        }
    });
}
