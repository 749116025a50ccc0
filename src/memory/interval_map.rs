//! A value for every byte of a storage, kept as runs of equal values. One run is the fast case.

use std::collections::BTreeMap;
use std::ops::Range;

use super::region::overlap;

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

    /// Shows each run's part within `range`, in order.
    #[inline]
    pub fn visit(&mut self, range: Range<usize>, mut show: impl FnMut(Range<usize>, &V)) {
        if range.is_empty() {
        } else if self.rest.is_empty() {
            show(range, &self.first);
        } else {
            let (mut start, mut value) = (range.start, self.value_at(range.start));
            let mut visits = 1;
            for (&next, next_value) in self.rest.range(range.start + 1..range.end) {
                show(start..next, value);
                (start, value, visits) = (next, next_value, visits + 1);
            }
            show(overlap(&(start..self.len), &range), value);
            self.visits += visits;
        }
    }

    /// Changes each run within `range`.
    #[inline]
    pub fn update(&mut self, range: Range<usize>, mut change: impl FnMut(&mut V)) {
        if range.is_empty() {
            return;
        }
        self.split(range.start);
        self.split(range.end);
        if range.start == 0 {
            change(&mut self.first);
        }
        if !self.rest.is_empty() {
            self.rest.range_mut(range).for_each(|(_, value)| change(value));
        }
    }

    /// Makes `range` one run, and changes it. It starts from the value of its first byte.
    #[inline]
    pub fn join(&mut self, range: Range<usize>, change: impl FnMut(&mut V)) {
        if !self.rest.is_empty() && !range.is_empty() {
            self.split(range.end);
            while let Some((&start, _)) = self.rest.range(range.start + 1..range.end).next() {
                self.rest.remove(&start);
            }
        }
        self.update(range, change);
    }

    /// Now and then, simplifies every run and merges equal neighbours, at a constant cost for each visit.
    #[inline]
    pub fn tidy(&mut self, mut simplify: impl FnMut(&mut V)) {
        if self.visits > 2 * self.rest.len() + 256 {
            self.visits = 0;
            simplify(&mut self.first);
            let mut previous = self.first.clone();
            self.rest.retain(|_, value| {
                simplify(value);
                *value != std::mem::replace(&mut previous, value.clone())
            });
        }
    }

    fn value_at(&self, byte: usize) -> &V {
        self.rest.range(..=byte).next_back().map_or(&self.first, |(_, value)| value)
    }

    #[inline]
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
                map.join(range.clone(), |old| *old = value);
                array[range].fill(value);
            } else {
                map.update(range.clone(), |old| *old = (*old + value) % 3);
                array[range].iter_mut().for_each(|old| *old = (*old + value) % 3);
            }
            map.tidy(|_| {});
            let mut seen = Vec::new();
            map.visit(start..40, |run, &value| seen.extend(run.map(|_| value)));
            assert_eq!(seen, array[start..]);
        }
    }

    #[test]
    fn runs_that_have_become_equal_do_not_pile_up() {
        let mut map = IntervalMap::new(1 << 20, 0);
        for byte in 0..100_000 {
            map.update(2 * byte..2 * byte + 1, |value| *value = 1);
            map.tidy(|value| *value = 0);
        }
        assert!(map.rest.len() < 1000, "{} runs", map.rest.len());
    }
}
