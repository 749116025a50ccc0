//! A buffer beside the values that it must hold, if all commands so far had run in turn.

use std::ops::Range;

use fastrand::Rng;
use syclone::{Accessor, Buffer, Platform, ReadOnly, Writable};

pub type Tile = [Range<usize>; 2];

pub struct Array {
    pub buffer: Buffer<u32, 2>,
    /// The only platform that can use it, if it is USM.
    pub home: Option<Platform>,
    /// `None` where the data has failed.
    expected: Vec<Option<u32>>,
}

impl Array {
    pub fn zeroed(buffer: Buffer<u32, 2>, home: Option<Platform>) -> Self {
        Self { expected: vec![Some(0); buffer.len()], buffer, home }
    }

    /// A new buffer, with or without first values.
    pub fn new(shape: [usize; 2], random: &mut Rng) -> Self {
        if random.bool() {
            return Self::zeroed(Buffer::new(shape).unwrap(), None);
        }
        let first = random.u32(..1 << 31);
        let values = (first..).take(shape[0] * shape[1]);
        let buffer = Buffer::from_iter(values.clone()).reshape(shape).unwrap();
        Self { buffer, home: None, expected: values.map(Some).collect() }
    }

    pub fn whole(&self) -> Tile {
        self.buffer.shape().map(|length| 0..length)
    }

    /// A tile of this shape, anywhere.
    pub fn tile(&self, shape: [usize; 2], random: &mut Rng) -> Tile {
        [0, 1].map(|axis| {
            let start = random.usize(..=self.buffer.shape()[axis] - shape[axis]);
            start..start + shape[axis]
        })
    }

    pub fn read(&self, tile: &Tile) -> Accessor<u32, 2, ReadOnly> {
        self.buffer.read().range(tile.clone())
    }

    pub fn write(&self, tile: &Tile, keeps: bool) -> Accessor<u32, 2, Writable> {
        if keeps { self.buffer.read_write() } else { self.buffer.discard_write() }.range(tile.clone())
    }

    fn indices(&self, [rows, columns]: &Tile) -> impl Iterator<Item = usize> + use<> {
        let (width, columns) = (self.buffer.shape()[1], columns.clone());
        rows.clone().flat_map(move |row| row * width + columns.start..row * width + columns.end)
    }

    /// `None` if any of it has failed.
    pub fn expected(&self, tile: &Tile) -> Option<Vec<u32>> {
        self.indices(tile).map(|index| self.expected[index]).collect()
    }

    pub fn expect(&mut self, tile: &Tile, values: Option<&[u32]>) {
        for (place, index) in self.indices(tile).enumerate() {
            self.expected[index] = values.map(|values| values[place]);
        }
    }
}

/// From a few elements to all that `most` allows, with whole rows and empty tiles among them.
pub fn random_shape(most: [usize; 2], random: &mut Rng) -> [usize; 2] {
    let [rows, columns] = most.map(|length| random.usize(1..=length.min(20)));
    match random.u8(..32) {
        0 => [rows, 0],
        1..3 => most,
        3..9 => [rows, most[1]],
        _ => [rows, columns],
    }
}

pub fn overlap(a: &Tile, b: &Tile) -> bool {
    a.iter().zip(b).all(|(a, b)| a.start < b.end && b.start < a.end)
}
