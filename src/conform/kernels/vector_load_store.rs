//! SIMD loads and stores of every type and width, at offsets that no vector is aligned to.

use super::support::{Kernels, Sample, compiles_simd_slowly, digits, singly, untouched};
use crate::conform::case::{Case, Outcome, expect_all};
use crate::memory::Scalar;
use crate::{Buffer, NdRange, Queue, f16};

const OFFSETS: [usize; 5] = [0, 1, 2, 3, 5];
/// Room for the widest value at the largest offset, and a multiple of every alignment.
const PITCH: usize = 80;

pub fn cases() -> Vec<Case> {
    let mut cases = vec![of::<i8>(), of::<u8>(), of::<i16>(), of::<u16>(), of::<i32>(), of::<u32>()];
    cases.extend([of::<i64>(), of::<u64>(), of::<f16>(), of::<f32>(), of::<f64>()]);
    cases.extend([
        Case::new("vector_load_store", "tail_uchar", tail::<u8>),
        Case::new("vector_load_store", "tail_float", tail::<f32>),
        Case::new("vector_load_store", "half_storage", half_storage),
    ]);
    cases
}

fn of<T: Sample>() -> Case {
    Case::new("vector_load_store", format!("widths_and_offsets_{}", T::name()), widths_and_offsets::<T>)
}

/// Every type has the powers of two. The other widths are dealt among the types that every device has.
fn widths<T: Sample>(queue: &Queue) -> Vec<usize> {
    let common = || Scalar::ALL.iter().filter(|scalar| !matches!(scalar, Scalar::Half | Scalar::Double));
    let (place, count) = (common().position(|&scalar| scalar == T::SCALAR).unwrap_or(3), common().count());
    let widest: usize = if compiles_simd_slowly(queue) { 9 } else { 64 };
    (1..=widest).filter(|width| width.is_power_of_two() || width % count == place).collect()
}

fn kernels<T: Sample>(queue: &Queue) -> Outcome<Kernels<'_>> {
    let rows: Vec<String> = widths::<T>(queue).iter().map(|width| format!("WIDTH({width})")).collect();
    Kernels::of::<T>(queue, &format!("#define WIDTHS {}\n{}", rows.join(" "), include_str!("vector_load_store.cl")))
}

fn widths_and_offsets<T: Sample>(queue: &Queue) -> Outcome {
    let (kernels, widths, values) = (kernels::<T>(queue)?, widths::<T>(queue), digits(PITCH, 60));
    let input = Buffer::from_vec(T::all(values.clone()));
    for (from, to) in OFFSETS.into_iter().flat_map(|from| OFFSETS.map(|to| (from, to))) {
        let rows = kernels.output("widths", singly(1), (input.read(), from, to, PITCH), widths.len() * PITCH)?;
        for (&width, row) in widths.iter().zip(rows.chunks(PITCH)) {
            let mut expected = [untouched::<T>(); PITCH];
            (0..width).for_each(|lane| expected[to + lane] = T::of(values[from + lane] + 1 + lane as i64));
            expect_all(&format!("{width} lanes from offset {from} to offset {to}: out"), &expected, row)?;
        }
    }
    Ok(())
}

/// Through views of a buffer and of a shared allocation. The last part ends where the memory does.
fn tail<T: Sample>(queue: &Queue) -> Outcome {
    let (kernels, shared) = (kernels::<T>(queue)?, queue.malloc_shared::<T, 1>(43)?);
    for (kind, x) in [("buffer", &Buffer::new(43)?), ("allocation", &*shared)] {
        let mut expected = digits(43, 60);
        x.host_write()?.copy_from_slice(&T::all(expected.clone()));
        for part in [0..1, 1..8, 2..10, 3..12, 7..7, 0..32, 5..43] {
            kernels.run("tail", NdRange::new(8, 4), x.read_write().range(part.clone()))?;
            expected[part.clone()].iter_mut().for_each(|value| *value += 1);
            expect_all(&format!("after {part:?}, the {kind}"), &T::all(expected.clone()), &x.to_vec()?)?;
        }
    }
    Ok(())
}

fn half_storage(queue: &Queue) -> Outcome {
    let (kernels, values) = (kernels::<f32>(queue)?, digits(20, 999));
    let input = Buffer::from_vec(f16::all(values.clone()));
    OFFSETS.into_iter().try_for_each(|at| {
        let element = |i| if (at..at + 12).contains(&i) { f16::of(2 * values[i]) } else { untouched() };
        let expected: Vec<f16> = (0..values.len()).map(element).collect();
        kernels.expect("halves", singly(1), (input.read(), at), &format!("at offset {at}, out"), &expected)
    })
}
