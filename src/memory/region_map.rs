//! A value for every byte of a storage. One value for all is the fast case.
//!
//! The bytes are seen as rows, and neighbouring rows that are cut into the same columns as one band. So a tile of
//! a matrix costs the same however many rows it has. The pitch is that of the first tile: until then all is one row.

use std::ops::Range;

use super::Region;
use super::interval_map::IntervalMap;

/// A region of fewer rows may have its pitch by chance, and is cheap at any.
const FEWEST_TILE_ROWS: usize = 8;
const FEWEST_VISITS_TO_TIDY: usize = 256;

pub struct RegionMap<V> {
    len: usize,
    pitch: usize,
    bands: IntervalMap<IntervalMap<V>>,
    /// Counts down the cells to visit before the next tidy, which they pay for.
    visits_left: usize,
}

impl<V: Clone + PartialEq> RegionMap<V> {
    pub fn new(len: usize, value: V) -> Self {
        Self::with_pitch(len, len.max(1), value)
    }

    fn with_pitch(len: usize, pitch: usize, value: V) -> Self {
        let bands = IntervalMap::new(len.div_ceil(pitch), IntervalMap::new(pitch, value));
        Self { len, pitch, bands, visits_left: FEWEST_VISITS_TO_TIDY }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Shows each part of `region` that has one value, in no set order.
    #[inline]
    pub fn visit(&mut self, region: &Region, mut show: impl FnMut(Region, &V)) {
        match self.only() {
            Some(_) if region.is_empty() => {}
            Some(value) => show(*region, value),
            None => self.visit_parts(region, show),
        }
    }

    /// Changes each value within `region`.
    #[inline]
    pub fn update(&mut self, region: &Region, change: impl FnMut(&mut V)) {
        self.change(region, false, change);
    }

    /// Gives `region` one value. `overwrite` gets any of the old ones to make it from.
    #[inline]
    pub fn overwrite(&mut self, region: &Region, overwrite: impl FnMut(&mut V)) {
        self.change(region, true, overwrite);
    }

    /// Now and then, simplifies every value and merges equal neighbours, at a constant cost for each visit.
    #[inline]
    pub fn tidy(&mut self, simplify: impl FnMut(&mut V)) {
        if self.visits_left == 0 {
            self.tidy_now(simplify);
        }
    }

    #[inline]
    fn only(&mut self) -> Option<&mut V> {
        self.bands.only()?.only()
    }

    #[inline]
    fn change(&mut self, region: &Region, joins: bool, mut change: impl FnMut(&mut V)) {
        let is_whole = region.bytes() == self.len && self.len > 0;
        match self.only() {
            Some(value) if is_whole => change(value),
            _ => self.change_parts(region, joins, is_whole, change),
        }
    }

    #[inline(never)]
    fn visit_parts(&mut self, region: &Region, mut show: impl FnMut(Region, &V)) {
        self.adopt_pitch(region);
        let (pitch, mut visits) = (self.pitch, 0);
        for_each_box(region, pitch, |rows, columns| {
            self.bands.visit(rows, |rows, band| {
                band.visit(columns.clone(), |columns, value| {
                    let start = rows.start * pitch + columns.start;
                    show(Region { start, extent: [1, rows.len(), columns.len()], pitch: [pitch; 2] }, value);
                    visits += 1;
                });
            });
        });
        self.visits_left = self.visits_left.saturating_sub(visits);
    }

    #[inline(never)]
    fn change_parts(&mut self, region: &Region, joins: bool, is_whole: bool, mut change: impl FnMut(&mut V)) {
        if joins && is_whole {
            let mut value = self.bands.value_at(0).value_at(0).clone();
            change(&mut value);
            return *self = Self::new(self.len, value);
        }
        self.adopt_pitch(region);
        let (pitch, mut visits) = (self.pitch, 0);
        for_each_box(region, pitch, |rows, columns| {
            self.bands.change(rows, joins && columns.len() == pitch, |band| {
                band.change(columns.clone(), joins, &mut change);
                // Enough that growth alone leads to a tidy.
                visits += 4;
            });
        });
        self.visits_left = self.visits_left.saturating_sub(visits);
    }

    fn adopt_pitch(&mut self, region: &Region) {
        let [_, rows, width] = region.extent;
        if self.pitch == self.len && rows >= FEWEST_TILE_ROWS && width < region.pitch[1] && !region.is_empty() {
            let row = self.bands.value_at(0);
            let mut pitched = Self::with_pitch(self.len, region.pitch[1], row.value_at(0).clone());
            if row.runs() > 1 {
                row.visit(0..self.len, |run, value| pitched.set_run(run, value));
            }
            *self = pitched;
        }
    }

    fn set_run(&mut self, run: Range<usize>, value: &V) {
        for_each_box(&Region::run(run), self.pitch, |rows, columns| {
            self.bands.change(rows, false, |band| band.change(columns.clone(), true, |old| old.clone_from(value)));
        });
    }

    #[cold]
    fn tidy_now(&mut self, mut simplify: impl FnMut(&mut V)) {
        self.bands.tidy(|band| band.tidy(&mut simplify));
        self.visits_left = 2 * self.cells() + FEWEST_VISITS_TO_TIDY;
    }

    fn cells(&self) -> usize {
        let mut cells = 0;
        self.bands.visit(0..self.len.div_ceil(self.pitch).max(1), |_, band| cells += band.runs());
        cells
    }
}

/// Shows `region` as ranges of rows and columns, where a row has `pitch` bytes.
fn for_each_box(region: &Region, pitch: usize, mut show: impl FnMut(Range<usize>, Range<usize>)) {
    let mut show = |rows: Range<usize>, columns: Range<usize>| {
        if !rows.is_empty() && !columns.is_empty() {
            show(rows, columns);
        }
    };
    let [slices, rows, width] = region.extent;
    if region.pitch[1] == pitch && width < pitch {
        for start in (0..slices).map(|slice| region.start + slice * region.pitch[0]) {
            let (row, column) = (start / pitch, start % pitch);
            show(row..row + rows, column..pitch.min(column + width));
            show(row + 1..row + 1 + rows, 0..(column + width).saturating_sub(pitch));
        }
        return;
    }
    for run in region.runs() {
        let ([first, last], [head, tail]) =
            ([run.start / pitch, run.end / pitch], [run.start % pitch, run.end % pitch]);
        if first == last {
            show(first..first + 1, head..tail);
        } else {
            let whole = first + usize::from(head > 0);
            show(first..whole, head..pitch);
            show(whole..last, 0..pitch);
            show(last..last + 1, 0..tail);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEN: usize = 203;

    /// Boxes of a few pitches at any offset, and now and then all the bytes.
    fn random_region(random: &mut fastrand::Rng) -> Region {
        let pitch = [5, 7, 7, 7, 30][random.usize(..5)];
        let extent = [random.usize(1..=2), random.usize(..=10), random.usize(..=pitch)];
        let region = Region { start: random.usize(..LEN), extent, pitch: [pitch * random.usize(10..=11), pitch] };
        match random.u8(..100) {
            0 => Region::run(0..LEN),
            1..20 => Region::run(region.start..random.usize(region.start..=LEN)),
            _ if region.hull().end <= LEN => region,
            _ => random_region(random),
        }
    }

    #[test]
    fn it_agrees_with_an_array() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut map, mut array) = (RegionMap::new(LEN, 0u8), [0u8; LEN]);
        for _ in 0..10_000 {
            let (region, value) = (random_region(&mut random), random.u8(..3));
            if random.bool() {
                map.overwrite(&region, |old| *old = value);
                region.runs().for_each(|run| array[run].fill(value));
            } else {
                map.update(&region, |old| *old = (*old + value) % 3);
                region.runs().flatten().for_each(|byte| array[byte] = (array[byte] + value) % 3);
            }
            map.tidy(|_| {});
            let (region, mut seen) = (random_region(&mut random), Vec::new());
            map.visit(&region, |part, &value| seen.extend(part.runs().flatten().map(|byte| (byte, value))));
            seen.sort_unstable();
            assert_eq!(seen, region.runs().flatten().map(|byte| (byte, array[byte])).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_tile_is_one_cell_however_many_rows_it_has() {
        let (matrix, mut map) = (Region::of([4096, 4096], 1, 1).unwrap(), RegionMap::new(4096 * 4096, 0));
        map.overwrite(&matrix.part(&[10..3000, 20..50], 1).unwrap(), |value| *value = 1);
        assert_eq!(map.cells(), 5);
    }

    #[test]
    fn a_tidy_copies_no_value() {
        #[derive(PartialEq)]
        struct Counted<'a>(u8, &'a std::cell::Cell<usize>);
        impl Clone for Counted<'_> {
            fn clone(&self) -> Self {
                self.1.set(self.1.get() + 1);
                Self(self.0, self.1)
            }
        }
        let copies = std::cell::Cell::new(0);
        let mut map = RegionMap::new(8, Counted(0, &copies));
        map.update(&Region::run(2..4), |value| value.0 = 1);
        copies.set(0);
        map.tidy_now(|_| {});
        assert_eq!((copies.get(), map.cells()), (0, 3));
    }

    #[test]
    fn runs_that_have_become_equal_do_not_pile_up() {
        let mut map = RegionMap::new(1 << 20, 0);
        for byte in 0..100_000 {
            map.update(&Region::run(2 * byte..2 * byte + 1), |value| *value = 1);
            map.tidy(|value| *value = 0);
        }
        assert!(map.cells() < 1000, "{} cells", map.cells());
    }
}
