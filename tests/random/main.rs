//! Seeded random programs must give the result of running their commands in turn.

mod array;
#[path = "../common/mod.rs"]
mod common;
mod player;
mod world;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use common::{Child, resident_bytes, time_limit};
use syclone::Device;
use world::World;

fn one_device() -> [Device; 1] {
    [Device::best().unwrap()]
}

/// Adds a second device where PoCL is among the drivers.
fn with_more_devices() -> Child {
    match std::env::var_os("POCL_DEVICES") {
        Some(_) => Child::new(),
        None => Child::new().env("POCL_DEVICES", "pthread pthread"),
    }
}

#[test]
fn one_thread() {
    let _limit = time_limit();
    (0..3).for_each(|seed| World::new(&one_device(), 2, seed).play(seed, 1, 1200));
}

#[test]
fn four_threads() {
    let _limit = time_limit();
    (10..13).for_each(|seed| World::new(&one_device(), 2, seed).play(seed, 4, 1200));
}

#[test]
fn failure_follows_data_on_one_and_four_threads() {
    let _limit = time_limit();
    for (seed, threads) in [(20, 1), (21, 4)] {
        let world = World { has_failures: true, ..World::new(&one_device(), 2, seed) };
        (0..3).for_each(|round| world.play(seed << 8 | round, threads, 600));
        assert!(world.verdicts.iter().all(|count| count.load(Relaxed) > 0), "{:?}", world.verdicts);
    }
}

#[test]
fn all_devices() {
    with_more_devices().run(|| {
        for (seed, threads, has_failures) in [(30, 1, false), (31, 4, false), (32, 4, true)] {
            World { has_failures, ..World::new(&Device::all().unwrap(), 2, seed) }.play(seed, threads, 1200);
        }
    });
}

#[test]
fn a_budget_of_a_quarter_of_the_data_on_one_and_four_threads() {
    with_more_devices().run(|| {
        let all = Device::all().unwrap();
        for (seed, devices, threads) in [(40, &all[..1], 1), (41, &all[..1], 4), (42, &all, 4)] {
            let world = World { has_failures: seed == 42, ..World::new(devices, 10, seed) };
            let budget = world.bytes() / 4;
            devices.iter().for_each(|device| device.set_memory_budget(Some(budget)));
            world.play(seed, threads, 1200);
            for stats in devices.iter().map(Device::memory_stats) {
                assert!(stats.allocated <= budget && stats.downloaded > 0, "{stats:?}");
            }
        }
    });
}

/// `SYCLONE_SOAK_SECONDS` makes it go on for that long.
#[test]
fn a_soak_keeps_memory_flat() {
    const WARM_UP_ROUNDS: u64 = 3;
    const MOST_GROWTH: usize = 32 << 20;
    let seconds = std::env::var("SYCLONE_SOAK_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let length = Duration::from_secs(seconds);
    Child::new().extra_time(length).run(|| {
        let (world, start) =
            (World { has_failures: true, ..World::new(&Device::all().unwrap(), 3, 50) }, Instant::now());
        (0..WARM_UP_ROUNDS).for_each(|round| world.play(round, 8, 1200));
        let warm = resident_bytes();
        for round in (WARM_UP_ROUNDS..).take_while(|&round| round < 2 * WARM_UP_ROUNDS || start.elapsed() < length) {
            world.play(round, 8, 1200);
            let now = resident_bytes();
            assert!(now < warm + MOST_GROWTH, "memory has grown from {warm} to {now} bytes by round {round}");
        }
    });
}
