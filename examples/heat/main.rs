//! `heat [SIDE] [DEVICE...]`: the heat equation on a square plate, split over all devices or the chosen ones.
//!
//! A `DEVICE` is a kind, an index or a part of a name, as in `SYCLONE_DEVICE`.

mod plate;

use plate::Plate;
use syclone::prelude::*;

const STEPS: usize = 50;
/// The first step brings each device its whole band, which later steps don't.
const FIRST_STEPS: usize = 1;

/// Waits, and gives the bytes that have moved to and from the devices so far.
fn bytes_moved(queues: &[Queue]) -> syclone::Result<u64> {
    queues.iter().try_for_each(Queue::wait)?;
    let stats = Device::all()?.into_iter().map(|device| device.memory_stats());
    Ok(stats.map(|stats| stats.uploaded + stats.downloaded + stats.from_devices).sum())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let side: usize = std::env::args().nth(1).map_or(Ok(256), |side| side.parse())?;
    let chosen = std::env::args().skip(2).map(|wish| Device::matching(&wish)).collect::<Result<Vec<_>, _>>()?;
    let devices = if chosen.is_empty() { Device::all()? } else { chosen.concat() };
    devices.iter().for_each(|device| println!("running on {device}"));
    let queues = devices.into_iter().map(Queue::on).collect::<Result<Vec<_>, _>>()?;

    let mut plate = Plate::new(side)?;
    plate.advance(&queues, FIRST_STEPS)?;
    let before = bytes_moved(&queues)?;
    plate.advance(&queues, STEPS - FIRST_STEPS)?;
    let per_step = (bytes_moved(&queues)? - before) / (STEPS - FIRST_STEPS) as u64;
    println!("{per_step} bytes moved per step; a row has {}", side * size_of::<f32>());

    let temperatures = plate.now.to_vec()?;
    approx::assert_relative_eq!(temperatures[..], plate::on_host(side, STEPS)[..], max_relative = 1e-5);
    let checksum =
        temperatures.iter().fold(0u64, |sum, value| sum.wrapping_mul(31).wrapping_add(value.to_bits().into()));
    println!("all {side} × {side} values are right after {STEPS} steps; the checksum of their bits is {checksum:016x}");
    Ok(())
}
