//! A value for every index below a length, kept as runs of equal values.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, PartialEq)]
pub struct IntervalMap<V> {
    len: usize,
    /// The run that starts at 0.
    first: V,
    /// The other runs, by their start.
    rest: BTreeMap<usize, V>,
}

impl<V: Clone + PartialEq> IntervalMap<V> {
    pub fn new(len: usize, value: V) -> Self {
        Self { len, first: value, rest: BTreeMap::new() }
    }

    /// The value of all indices, if they are one run.
    #[inline]
    pub fn only(&mut self) -> Option<&mut V> {
        self.rest.is_empty().then_some(&mut self.first)
    }

    pub fn value_at(&self, index: usize) -> &V {
        self.rest.range(..=index).next_back().map_or(&self.first, |(_, value)| value)
    }

    /// Shows each run's part within `range`, which is not empty.
    pub fn visit(&self, range: Range<usize>, mut show: impl FnMut(Range<usize>, &V)) {
        let (mut start, mut value) = (range.start, self.value_at(range.start));
        for (&next, next_value) in self.rest.range(range.start + 1..range.end) {
            show(start..next, value);
            (start, value) = (next, next_value);
        }
        show(start..range.end, value);
    }

    /// Changes each run within `range`, which is not empty. With `joins`, it first becomes one run with the
    /// value of its start.
    pub fn change(&mut self, range: Range<usize>, joins: bool, mut change: impl FnMut(&mut V)) {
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

    /// Simplifies every run, and merges neighbours that are equal then.
    pub fn tidy(&mut self, mut simplify: impl FnMut(&mut V)) {
        simplify(&mut self.first);
        self.rest.values_mut().for_each(simplify);
        // A value may be a long list, so none is copied.
        let pairs = self.rest.iter().zip([&self.first].into_iter().chain(self.rest.values()));
        let repeats: Vec<usize> =
            pairs.filter(|((_, value), previous)| value == previous).map(|((&start, _), _)| start).collect();
        for start in repeats {
            self.rest.remove(&start);
        }
    }

    pub fn runs(&self) -> usize {
        self.rest.len() + 1
    }

    fn split(&mut self, at: usize) {
        if at != 0 && at != self.len && !self.rest.contains_key(&at) {
            self.rest.insert(at, self.value_at(at).clone());
        }
    }
}
