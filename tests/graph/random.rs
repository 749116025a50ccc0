//! Random graphs against the same commands, submitted. `SYCLONE_TEST_SEEDS=N` tries more of them.

use fastrand::Rng;

use super::*;

/// Each buffer has three zones. A command writes in one, and reads the very same elements or another zone,
/// so it has no race however the buffers are bound.
const ZONE: usize = 384;
const BUFFERS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Action {
    Blend,
    Turn,
    Copy,
    Fill,
    Reduce,
    Scan,
    HostTask,
}

#[derive(Debug)]
struct Step {
    action: Action,
    len: usize,
    /// The buffer and the first element of two inputs and the output.
    places: [(usize, usize); 3],
}

/// Runs of steps with one length, so that some can merge.
fn random_steps(rng: &mut Rng) -> Vec<Step> {
    use Action::*;
    let mut steps = Vec::new();
    for _ in 0..3 {
        let (len, shift) = ([1, 7, 16, 257, 301][rng.usize(..5)], rng.usize(..2));
        for _ in 0..rng.usize(3..7) {
            let others = [Copy, Fill, Reduce, Scan, HostTask, Turn, Turn, Turn];
            let action = if rng.u8(..10) < 7 { Blend } else { others[rng.usize(..others.len())] };
            let (zone, shift) = (rng.usize(..3), shift + usize::from(rng.u8(..8) == 0));
            let nearest = usize::from(!matches!(action, Blend));
            let zones = [zone + rng.usize(nearest..3), zone + rng.usize(nearest..3), zone];
            steps.push(Step { action, len, places: zones.map(|zone| (rng.usize(..BUFFERS), zone % 3 * ZONE + shift)) });
        }
    }
    steps
}

fn submit(queue: &Queue, steps: &[Step], buffers: [&Buffer<u32>; BUFFERS], variable: &Variable<u32>) -> Result<()> {
    for &Step { action, len, places } in steps {
        let [a, b, out] = places.map(|(buffer, start)| buffers[buffer].sub_buffer(start..start + len).unwrap());
        match action {
            Action::Blend => blend(queue, [&a, &b, &out], variable),
            Action::Turn => launch(queue, len, &kernel("turn"), (a.read(), own(out.discard_write()), len)),
            Action::Copy => queue.copy(a.read(), out.write()).map(drop),
            Action::Fill => queue.fill(out.write(), len as u32).map(drop),
            Action::Reduce => queue.reduce(a.read(), out.read_write().range(..1), &Operator::sum()).map(drop),
            Action::Scan => queue.exclusive_scan(a.read(), out.write(), &Operator::sum()).map(drop),
            Action::HostTask => queue.host_task((a.read(), out.read_write()), |(a, mut out)| out[0] ^= a[0]).map(drop),
        }?;
    }
    Ok(())
}

#[test]
fn random_graphs_give_what_submitting_gives() -> Result<()> {
    let seeds = std::env::var("SYCLONE_TEST_SEEDS").map_or(4, |count| count.parse().unwrap());
    let (queue, variable, mut merges) = (Queue::new()?, Variable::new(0), Vec::new());
    for seed in 0..seeds {
        let (_limit, mut rng) = (common::time_limit(), Rng::with_seed(seed));
        let (steps, replayed, submitted) = (random_steps(&mut rng), numbered(3 * ZONE), numbered::<BUFFERS>(3 * ZONE));
        let mut graph = queue.record(|queue| submit(queue, &steps, replayed.each_ref(), &variable))?;
        merges.extend(graph.steps().iter().map(|step| step.merge));
        let mut choice = [0, 1, 2];
        for round in 0..9 {
            variable.set(rng.u32(..));
            queue.replay(&graph)?;
            submit(&queue, &steps, choice.map(|index| &submitted[index]), &variable)?;
            // Some replays follow each other with no wait between.
            if round % 3 != 1 {
                let [found, expected] = [&replayed, &submitted].map(|buffers| contents(buffers).concat());
                let wrong: Vec<usize> = (0..found.len()).filter(|&at| found[at] != expected[at]).collect();
                assert!(wrong.is_empty(), "seed {seed}, {choice:?}, wrong at {wrong:?}:\n{graph}{steps:?}");
            }
            let (recorded, new) = (steps[rng.usize(..steps.len())].places[2].0, rng.usize(..BUFFERS));
            rebind(&mut graph, &replayed[recorded], &replayed[new])?;
            choice[recorded] = new;
        }
    }
    assert!(merges.contains(&Merge::Batched) && merges.contains(&Merge::Fused), "{merges:?}");
    queue.wait()
}
