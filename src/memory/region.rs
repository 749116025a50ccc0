//! Boxes of bytes in a storage, and the shapes and bounds that users write.

use std::ops::{self, Bound, Range, RangeBounds};

use crate::Result;
use crate::error::{ensure, error};

/// The most bytes in one buffer: 64 TiB.
const MOST_BYTES: u64 = 1 << 46;

/// Slices of rows of bytes. Its runs never overlap, and ascend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub start: usize,
    /// Slices, rows, and the bytes of a row.
    pub extent: [usize; 3],
    /// The bytes from one slice, and from one row, to the next.
    pub pitch: [usize; 2],
}

/// Lengths along `D` dimensions, the fastest last: a `usize`, or an array of them.
pub trait Shape<const D: usize> {
    /// The lengths.
    fn lengths(self) -> [usize; D];
}

impl Shape<1> for usize {
    fn lengths(self) -> [usize; 1] {
        [self]
    }
}

impl<const D: usize> Shape<D> for [usize; D] {
    fn lengths(self) -> [usize; D] {
        self
    }
}

/// Part of a shape: a range, or an array or tuple with a range for each dimension.
pub trait Bounds<const D: usize> {
    /// The range in each dimension, with open ends taken from `shape`.
    fn ranges(self, shape: [usize; D]) -> [Range<usize>; D];
}

fn close(range: &impl RangeBounds<usize>, length: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    start..match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => length,
    }
}

macro_rules! one_dimension {
    ($($range:ty),*) => {$(
        impl Bounds<1> for $range {
            fn ranges(self, [length]: [usize; 1]) -> [Range<usize>; 1] {
                [close(&self, length)]
            }
        }
    )*};
}
one_dimension!(Range<usize>, ops::RangeFrom<usize>, ops::RangeTo<usize>, ops::RangeFull);
one_dimension!(ops::RangeInclusive<usize>, ops::RangeToInclusive<usize>);

impl<R: RangeBounds<usize>, const D: usize> Bounds<D> for [R; D] {
    fn ranges(self, shape: [usize; D]) -> [Range<usize>; D] {
        std::array::from_fn(|axis| close(&self[axis], shape[axis]))
    }
}

impl<A: RangeBounds<usize>, B: RangeBounds<usize>> Bounds<2> for (A, B) {
    fn ranges(self, [a, b]: [usize; 2]) -> [Range<usize>; 2] {
        [close(&self.0, a), close(&self.1, b)]
    }
}

impl<A: RangeBounds<usize>, B: RangeBounds<usize>, C: RangeBounds<usize>> Bounds<3> for (A, B, C) {
    fn ranges(self, [a, b, c]: [usize; 3]) -> [Range<usize>; 3] {
        [close(&self.0, a), close(&self.1, b), close(&self.2, c)]
    }
}

impl Region {
    pub fn run(bytes: Range<usize>) -> Self {
        Self { start: bytes.start, extent: [1, 1, bytes.len()], pitch: [bytes.len(); 2] }
    }

    /// `shape` elements of `size` bytes, with each row padded to a multiple of `row_multiple` elements.
    pub fn of<const D: usize>(shape: [usize; D], size: usize, row_multiple: usize) -> Result<Self> {
        const { assert!(D >= 1 && D <= 3, "data has 1 to 3 dimensions") };
        let mut lengths = [1; 3];
        lengths[3 - D..].copy_from_slice(&shape);
        let [slices, rows, columns] = lengths;
        let region = || {
            let row = columns.checked_next_multiple_of(row_multiple)?.checked_mul(size)?;
            let slice = row.checked_mul(rows)?;
            let region = Self { start: 0, extent: [slices, rows, columns * size], pitch: [slice, row] };
            (slice.checked_mul(slices)? as u64 <= MOST_BYTES).then_some(region)
        };
        region().ok_or_else(|| error!(OutOfMemory, "{shape:?} elements of {size} bytes pass the limit of 64 TiB"))
    }

    /// The lengths in elements of `size` bytes.
    pub fn shape<const D: usize>(&self, size: usize) -> [usize; D] {
        let lengths = [self.extent[0], self.extent[1], self.extent[2] / size];
        std::array::from_fn(|axis| lengths[3 - D + axis])
    }

    /// The part that holds these elements of `size` bytes.
    pub fn part<const D: usize>(&self, ranges: &[Range<usize>; D], size: usize) -> Result<Self> {
        let (shape, mut part) = (self.shape::<D>(size), *self);
        let inside = ranges.iter().zip(shape).all(|(range, length)| range.start <= range.end && range.end <= length);
        ensure!(inside, Shape, "the range {ranges:?} is not within the shape {shape:?}");
        for (range, axis) in ranges.iter().zip(3 - D..) {
            part.start += range.start * [self.pitch[0], self.pitch[1], size][axis];
            part.extent[axis] = range.len() * [1, 1, size][axis];
        }
        Ok(if part.is_empty() { Self { start: self.start, ..part } } else { part })
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        // Only the lengths of an empty region can overflow.
        self.extent[0].wrapping_mul(self.extent[1]).wrapping_mul(self.extent[2])
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.extent[0] == 0 || self.extent[1] == 0 || self.extent[2] == 0
    }

    /// From its first byte to its last.
    #[inline]
    pub fn hull(&self) -> Range<usize> {
        let [slices, rows, width] = self.extent;
        let length =
            if self.is_empty() { 0 } else { (slices - 1) * self.pitch[0] + (rows - 1) * self.pitch[1] + width };
        self.start..self.start + length
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.hull().len() == self.bytes()
    }

    /// Its bytes as ranges, with rows that touch joined.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (Self { start, extent: [slices, rows, width], pitch }, bytes) = (*self, self.bytes());
        let (count, rows, width) = match () {
            () if self.hull().len() == bytes => (usize::from(bytes > 0), 1, bytes),
            () if pitch[1] == width => (slices, 1, rows * width),
            () => (slices * rows, rows, width),
        };
        (0..count).map(move |index| {
            let at = if index == 0 { start } else { start + index / rows * pitch[0] + index % rows * pitch[1] };
            at..at + width
        })
    }

    /// How many bytes the two have in common.
    fn shared_bytes(&self, other: &Self) -> usize {
        if overlap(&self.hull(), &other.hull()).is_empty() {
            return 0;
        }
        let (mut ours, mut theirs, mut shared) = (self.runs().peekable(), other.runs().peekable(), 0);
        while let (Some(a), Some(b)) = (ours.peek(), theirs.peek()) {
            shared += overlap(a, b).len();
            if a.end <= b.end {
                ours.next()
            } else {
                theirs.next()
            };
        }
        shared
    }

    pub fn has_byte(&self, byte: usize) -> bool {
        let within =
            |offset: usize, axis: usize| if self.extent[axis] > 1 { offset % self.pitch[axis] } else { offset };
        self.hull().contains(&byte) && {
            let in_slice = within(byte - self.start, 0);
            in_slice < (self.extent[1] - 1) * self.pitch[1] + self.extent[2] && within(in_slice, 1) < self.extent[2]
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.shared_bytes(other) > 0
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.shared_bytes(other) == other.bytes()
    }

    /// Disjoint parts as few regions: equal runs at equal distances become rows.
    pub fn gather(parts: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut ranges: Vec<Range<usize>> = parts.into_iter().flat_map(|part| part.runs()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| (kept.end == next.start).then(|| kept.end = next.end).is_some());
        let mut regions: Vec<Self> = Vec::new();
        for range in ranges {
            match regions.last_mut() {
                Some(last)
                    if last.extent[2] == range.len()
                        && (last.extent[1] == 1 || last.start + last.extent[1] * last.pitch[1] == range.start) =>
                {
                    last.pitch[1] = (range.start - last.start) / last.extent[1];
                    last.extent[1] += 1;
                }
                _ => regions.push(Self::run(range)),
            }
        }
        regions
    }
}

pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn bytes_of(region: &Region) -> BTreeSet<usize> {
        region.runs().flatten().collect()
    }

    #[test]
    fn boxes_agree_with_sets_of_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let whole = Region::of([3, 4, 5], 2, 1).unwrap();
        let mut pick = || {
            let ranges = [3, 4, 5].map(|length| {
                let start = random.usize(..=length);
                start..random.usize(start..=length)
            });
            let inside =
                |byte: &usize| ranges.iter().zip([byte / 40, byte / 10 % 4, byte / 2 % 5]).all(|(r, i)| r.contains(&i));
            (whole.part(&ranges, 2).unwrap(), (0..120).filter(inside).collect::<BTreeSet<_>>())
        };
        for _ in 0..5000 {
            let ((a, a_bytes), (b, b_bytes)) = (pick(), pick());
            assert_eq!(bytes_of(&a), a_bytes);
            assert_eq!((0..130).filter(|&byte| a.has_byte(byte)).collect::<BTreeSet<_>>(), a_bytes);
            assert_eq!(a.overlaps(&b), !a_bytes.is_disjoint(&b_bytes));
            assert_eq!(a.contains(&b), a_bytes.is_superset(&b_bytes));
            let both = &a_bytes | &b_bytes;
            let gathered = Region::gather(both.iter().map(|&byte| Region::run(byte..byte + 1)));
            assert_eq!(gathered.iter().flat_map(bytes_of).collect::<BTreeSet<_>>(), both);
        }
    }
}
