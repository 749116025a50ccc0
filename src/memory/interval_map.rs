//! A value for every byte of a storage, kept as runs of equal values. One run is the fast case.

use std::collections::BTreeMap;
use std::ops::Range;

use super::region::{Region, overlap};

pub struct IntervalMap<V> {
    len: usize,
    /// The run that starts at byte 0.
    first: V,
    /// The other runs, by their start.
    rest: BTreeMap<usize, V>,
    /// Runs visited since the last `tidy`, which pay for the next one.
    visits: usize,
}

impl<V: Clone + PartialEq> IntervalMap<V> {
    pub fn new(len: usize, value: V) -> Self {
        Self { len, first: value, rest: BTreeMap::new(), visits: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether `region` is all the bytes, and they have one value.
    #[inline]
    fn is_the_only_run(&self, region: &Region) -> bool {
        self.rest.is_empty() && self.len > 0 && region.bytes() == self.len
    }

    /// Shows each run's parts within `region`, in order.
    #[inline]
    pub fn visit(&mut self, region: &Region, mut show: impl FnMut(Range<usize>, &V)) {
        if self.is_the_only_run(region) { show(0..self.len, &self.first) } else { self.visit_parts(region, show) }
    }

    /// Changes each run within `region`.
    #[inline]
    pub fn update(&mut self, region: &Region, mut change: impl FnMut(&mut V)) {
        if self.is_the_only_run(region) { change(&mut self.first) } else { self.change_parts(region, false, change) }
    }

    /// Makes each stretch of `region` one run, and changes it. It starts from the value of its first byte.
    #[inline]
    pub fn join(&mut self, region: &Region, mut change: impl FnMut(&mut V)) {
        if self.is_the_only_run(region) { change(&mut self.first) } else { self.change_parts(region, true, change) }
    }

    #[inline(never)]
    fn visit_parts(&mut self, region: &Region, mut show: impl FnMut(Range<usize>, &V)) {
        let mut visits = 0;
        for range in region.runs() {
            let (mut start, mut value) = (range.start, self.value_at(range.start));
            for (&next, next_value) in self.rest.range(range.start + 1..range.end) {
                show(start..next, value);
                (start, value, visits) = (next, next_value, visits + 1);
            }
            show(overlap(&(start..self.len), &range), value);
            visits += usize::from(!self.rest.is_empty());
        }
        self.visits += visits;
    }

    #[inline(never)]
    fn change_parts(&mut self, region: &Region, joins: bool, mut change: impl FnMut(&mut V)) {
        for range in region.runs() {
            self.split(range.start);
            self.split(range.end);
            while joins && let Some((&start, _)) = self.rest.range(range.start + 1..range.end).next() {
                self.rest.remove(&start);
            }
            if range.start == 0 {
                change(&mut self.first);
            }
            self.rest.range_mut(range).for_each(|(_, value)| change(value));
        }
    }

    /// Now and then, simplifies every run and merges equal neighbours, at a constant cost for each visit.
    #[inline]
    pub fn tidy(&mut self, simplify: impl FnMut(&mut V)) {
        if self.visits > 2 * self.rest.len() + 256 {
            self.tidy_now(simplify);
        }
    }

    #[cold]
    fn tidy_now(&mut self, mut simplify: impl FnMut(&mut V)) {
        self.visits = 0;
        simplify(&mut self.first);
        let mut previous = self.first.clone();
        self.rest.retain(|_, value| {
            simplify(value);
            *value != std::mem::replace(&mut previous, value.clone())
        });
    }

    fn value_at(&self, byte: usize) -> &V {
        self.rest.range(..=byte).next_back().map_or(&self.first, |(_, value)| value)
    }

    fn split(&mut self, at: usize) {
        if at != 0 && at != self.len && !self.rest.contains_key(&at) {
            self.rest.insert(at, self.value_at(at).clone());
            // More than the new run adds to the threshold, so that growth alone leads to a tidy.
            self.visits += 4;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_an_array() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut map, mut array) = (IntervalMap::new(40, 0u8), [0u8; 40]);
        for _ in 0..20_000 {
            let start = random.usize(..=40);
            let (range, value) = (start..random.usize(start..=40), random.u8(..3));
            if random.bool() {
                map.join(&Region::run(range.clone()), |old| *old = value);
                array[range].fill(value);
            } else {
                map.update(&Region::run(range.clone()), |old| *old = (*old + value) % 3);
                array[range].iter_mut().for_each(|old| *old = (*old + value) % 3);
            }
            map.tidy(|_| {});
            let mut seen = Vec::new();
            map.visit(&Region::run(start..40), |run, &value| seen.extend(run.map(|_| value)));
            assert_eq!(seen, array[start..]);
        }
    }

    #[test]
    fn runs_that_have_become_equal_do_not_pile_up() {
        let mut map = IntervalMap::new(1 << 20, 0);
        for byte in 0..100_000 {
            map.update(&Region::run(2 * byte..2 * byte + 1), |value| *value = 1);
            map.tidy(|value| *value = 0);
        }
        assert!(map.rest.len() < 1000, "{} runs", map.rest.len());
    }
}
