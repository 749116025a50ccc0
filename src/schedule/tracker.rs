//! Which earlier commands an access conflicts with: for each byte, the last writer and the readers since.
//!
//! It knows nothing of devices, and is generic over how a command is named.

use smallvec::SmallVec;

use crate::memory::{Region, RegionMap};

pub struct Tracker<C>(RegionMap<Users<C>>);

#[derive(Clone, PartialEq)]
struct Users<C> {
    writer: Option<C>,
    readers: SmallVec<C, 4>,
}

impl<C: Clone + PartialEq> Tracker<C> {
    pub fn new(bytes: usize) -> Self {
        Self(RegionMap::new(bytes, Users { writer: None, readers: SmallVec::new() }))
    }

    /// Shows what an access must follow, some of it more than once. Readers already follow their writer.
    #[inline]
    pub fn conflicts(&mut self, region: &Region, writes: bool, mut show: impl FnMut(&C)) {
        self.0.visit(region, |_, users| match &*users.readers {
            readers @ [_, ..] if writes => readers.iter().for_each(&mut show),
            _ => users.writer.iter().for_each(&mut show),
        });
    }

    /// Notes an access. Commands that `is_past` may be forgotten, which keeps the cost constant.
    #[inline]
    pub fn record(&mut self, region: &Region, writes: bool, command: &C, is_past: impl Fn(&C) -> bool) {
        if writes {
            self.0.overwrite(region, |users| {
                users.writer = Some(command.clone());
                if !users.readers.is_empty() {
                    users.readers = SmallVec::new();
                }
            });
        } else {
            self.0.update(region, |users| users.add_reader(command, &is_past));
        }
        self.0.tidy(|users| {
            users.writer = users.writer.take().filter(|writer| !is_past(writer));
            if users.readers.iter().rev().all(&is_past) {
                users.readers = SmallVec::new();
            }
        });
    }
}

impl<C: Clone + PartialEq> Users<C> {
    #[inline]
    fn add_reader(&mut self, command: &C, is_past: impl Fn(&C) -> bool) {
        if self.readers.last() == Some(command) {
            return;
        }
        if self.readers.len() == self.readers.capacity() {
            self.readers.retain(|reader| !is_past(reader));
            // Room for as many again, so that the next sweep is paid for.
            self.readers.reserve(self.readers.len());
        }
        self.readers.push(command.clone());
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    type Access = (Region, bool);

    fn random_access(random: &mut fastrand::Rng) -> Access {
        let ranges = [4, 6].map(|length| {
            let start = random.usize(..length);
            if random.u8(..4) == 0 { 0..length } else { start..random.usize(start..=length) }
        });
        (Region::of([4, 6], 1, 1).unwrap().part(&ranges, 1).unwrap(), random.u8(..3) == 0)
    }

    fn conflict(a: &[Access], b: &[Access]) -> bool {
        let bytes = |region: &Region| region.runs().flatten().collect::<BTreeSet<_>>();
        a.iter().any(|(x, x_writes)| {
            b.iter().any(|(y, y_writes)| (*x_writes || *y_writes) && !bytes(x).is_disjoint(&bytes(y)))
        })
    }

    #[test]
    fn edges_are_those_of_a_brute_force_oracle() {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut tracker, mut finished) = (Tracker::new(24), 0);
            let (mut commands, mut ancestors) = (Vec::<Vec<Access>>::new(), Vec::<BTreeSet<usize>>::new());
            for command in 0..80 {
                let accesses: Vec<_> = (0..random.usize(1..=3)).map(|_| random_access(&mut random)).collect();
                let mut edges = BTreeSet::new();
                accesses
                    .iter()
                    .for_each(|(region, writes)| tracker.conflicts(region, *writes, |&c| _ = edges.insert(c)));
                accesses
                    .iter()
                    .for_each(|(region, writes)| tracker.record(region, *writes, &command, |&c| c < finished));

                let reached: BTreeSet<usize> =
                    edges.iter().flat_map(|&c| ancestors[c].iter().copied().chain([c])).collect();
                for (earlier, theirs) in commands.iter().enumerate() {
                    if conflict(theirs, &accesses) {
                        assert!(
                            earlier < finished || reached.contains(&earlier),
                            "seed {seed}: no path {earlier} -> {command}"
                        );
                    } else {
                        assert!(!edges.contains(&earlier), "seed {seed}: a false edge {earlier} -> {command}");
                    }
                }
                commands.push(accesses);
                ancestors.push(reached);
                finished += usize::from(seed % 2 == 0 && random.bool());
            }
        }
    }

    #[test]
    fn finished_readers_are_forgotten() {
        let (mut tracker, all) = (Tracker::new(8), Region::run(0..8));
        (0..100_000).for_each(|command| tracker.record(&all, false, &command, |&reader| reader + 10 < command));
        let mut readers = 0;
        tracker.conflicts(&all, true, |_| readers += 1);
        assert!((10..64).contains(&readers), "{readers} readers");
    }

    #[test]
    fn parts_that_were_read_long_ago_merge_again() {
        let mut tracker = Tracker::new(1 << 20);
        (0..100_000).for_each(|at| tracker.record(&Region::run(2 * at..2 * at + 1), false, &at, |&reader| reader < at));
        let mut readers = 0;
        tracker.conflicts(&Region::run(0..1 << 20), true, |_| readers += 1);
        assert!(readers < 1000, "{readers} readers");
    }
}
