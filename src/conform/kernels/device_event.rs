//! A group's asynchronous copies. Each kernel copies elements in, reverses them, and copies them out.

use std::fmt::Debug;

use super::support::{Kernels, Sample, noise, type_name, untouched};
use crate::conform::case::{Case, Outcome};
use crate::vector::{Float3, Short8};
use crate::{Buffer, Local, NdRange, Pod, Queue, f16};

const GROUPS: usize = 3;
/// The elements that each group has in global memory, and in each of its two local arrays.
const SHARE: usize = 256;

pub fn cases() -> Vec<Case> {
    let float3 = |i| Float3::from([0, 1, 2].map(|lane| (3 * i + lane) as f32));
    let short8 = |i| Short8::from(std::array::from_fn(|lane| noise(8 * i + lane) as i16));
    vec![
        case("plain", plain, |i| noise(i) as u8),
        case("plain", plain, |i| i as i32),
        case("plain", plain, float3),
        case("plain", plain, short8),
        case("strided", strided, |i| noise(i) as u8),
        case("strided", strided, |i| i as i32),
        case("strided", strided, |i| f16::of(i as i64)),
        case("strided", strided, |i| i as f64),
        case("strided", strided, float3),
        case("tiles", tiles, |i| noise(i) as u8),
        case("tiles", tiles, |i| i as i32),
        case("tiles", tiles, short8),
    ]
}

trait Element: Pod + PartialEq + Debug {}
impl<T: Pod + PartialEq + Debug> Element for T {}

fn case<T: Element>(name: &'static str, sweep: fn(&Copies<'_, T>) -> Outcome, element: fn(usize) -> T) -> Case {
    Case::new("device_event", format!("{name}_{}", type_name::<T>()), move |queue: &Queue| {
        let kernels = Kernels::of::<T>(queue, include_str!("device_event.cl"))?;
        sweep(&Copies { kernels, name, input: (0..GROUPS * SHARE).map(element).collect() })
    })
}

struct Copies<'q, T> {
    kernels: Kernels<'q>,
    name: &'static str,
    input: Vec<T>,
}

impl<T: Element> Copies<'_, T> {
    /// `places` gives where the `i`-th of `count` elements is read and written, from `offset` in a group's share.
    fn check(&self, offset: usize, sizes: &[usize], count: usize, places: impl Fn(usize) -> [usize; 2]) -> Outcome {
        let mut expected = vec![untouched(); self.input.len()];
        for start in (0..GROUPS).map(|group| group * SHARE + offset) {
            (0..count).for_each(|i| expected[start + places(i)[1]] = self.input[start + places(count - 1 - i)[0]]);
        }
        let input = Buffer::from_slice(&self.input);
        let arguments = (input.read(), [Local::<T>::new(SHARE); 2], SHARE, offset, sizes.to_vec());
        let what = format!("at offset {offset} with the sizes {sizes:?}, out");
        self.kernels.expect(self.name, NdRange::new([2, 7 * GROUPS], [2, 7]), arguments, &what, &expected)
    }
}

fn plain<T: Element>(copies: &Copies<'_, T>) -> Outcome {
    let parts = [(0, 0), (0, 1), (1, 13), (2, 14), (3, 15), (5, 101), (0, SHARE)];
    parts.into_iter().try_for_each(|(offset, count)| copies.check(offset, &[count], count, |i| [i, i]))
}

fn strided<T: Element>(copies: &Copies<'_, T>) -> Outcome {
    (1..=15).try_for_each(|stride| {
        let (count, other) = (17 - stride % 5, 16 - stride);
        copies.check(stride % 6, &[count, stride, other], count, |i| [i * stride, i * other])
    })
}

fn tiles<T: Element>(copies: &Copies<'_, T>) -> Outcome {
    let shapes =
        [[0, 4, 4, 4], [3, 0, 5, 5], [1, 1, 1, 1], [8, 8, 8, 8], [5, 7, 9, 31], [16, 1, 3, 2], [2, 40, 41, 99]];
    shapes.into_iter().enumerate().try_for_each(|(offset, sizes @ [rows, columns, in_pitch, out_pitch])| {
        let places = |i: usize| [in_pitch, out_pitch].map(|pitch| i / columns * pitch + i % columns);
        copies.check(offset, &sizes, rows * columns, places)
    })
}
