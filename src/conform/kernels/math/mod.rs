//! The math built-ins against the error bounds of the OpenCL C specification's full profile.

mod functions;

use std::fmt::LowerExp;

use super::support::{Kernels, Sample, many, noise, singly};
use crate::conform::case::{Case, Outcome, Verdict};
use crate::{Buffer, Queue};
use functions::{FUNCTIONS, Function, Operands, ROUNDED};

trait Real: Sample + Into<f64> + LowerExp {
    const DIGITS: i32;
    const LEAST_NORMAL: f64;
    const GREATEST: f64;

    fn nearest(value: f64) -> Self;
    fn from_noise(bits: i64) -> Self;
    /// The error that a function may show, in ULP.
    fn bound(function: &Function) -> f64;
}

impl Real for f32 {
    const DIGITS: i32 = Self::MANTISSA_DIGITS as i32;
    const LEAST_NORMAL: f64 = Self::MIN_POSITIVE as f64;
    const GREATEST: f64 = Self::MAX as f64;

    fn nearest(value: f64) -> Self {
        value as Self
    }

    fn from_noise(bits: i64) -> Self {
        Self::from_bits(bits as u32)
    }

    fn bound(function: &Function) -> f64 {
        function.ulps[0]
    }
}

impl Real for f64 {
    const DIGITS: i32 = Self::MANTISSA_DIGITS as i32;
    const LEAST_NORMAL: f64 = Self::MIN_POSITIVE;
    const GREATEST: f64 = Self::MAX;

    fn nearest(value: f64) -> Self {
        value
    }

    fn from_noise(bits: i64) -> Self {
        Self::from_bits(bits as u64)
    }

    /// The reference is a double too, so an inexact function gets room for the reference's own error.
    fn bound(function: &Function) -> f64 {
        if function.ulps[1] == ROUNDED { ROUNDED } else { function.ulps[1] + 2.0 }
    }
}

pub fn cases() -> Vec<Case> {
    fn case<T: Real>(index: usize) -> Case {
        let name = format!("{}_{}", FUNCTIONS[index].name(), T::name());
        Case::new("math", name, move |queue| check::<T>(queue, index))
    }
    (0..FUNCTIONS.len()).flat_map(|index| [case::<f32>(index), case::<f64>(index)]).collect()
}

/// Each pair of special values, and then random ones: small, large, and of any magnitude. None is subnormal, since a
/// device may flush those.
fn operands<T: Real>(count: usize) -> Vec<[T; 3]> {
    let magnitudes = [0.0, 0.5, 1.0, 2.0, 2.5, 3.0, T::LEAST_NORMAL, T::GREATEST, f64::INFINITY];
    let special = || magnitudes.into_iter().flat_map(|value| [value, -value]).chain([f64::NAN]);
    let pairs = special().flat_map(|x| special().map(move |y| [x, y, 1.0].map(T::nearest)));
    let random = |seed: usize| match [1.0, 10.0, 100.0, 1000.0].get(seed / 3 % 6) {
        Some(reach) => T::nearest(noise(seed) as f64 / i64::MAX as f64 * reach),
        None => Some(T::from_noise(noise(seed))).filter(|&x| x.into().abs() >= T::LEAST_NORMAL).unwrap_or(T::ONE),
    };
    pairs.chain((0..count).map(|index| [0, 1, 2].map(|operand| random(3 * index + operand)))).collect()
}

/// The distance from the exact result, in units of the last place.
fn error<T: Real>(exact: f64, actual: f64) -> f64 {
    let is_flushed = exact.abs() < T::LEAST_NORMAL && actual == 0.0;
    if is_flushed || actual == T::nearest(exact).into() || (exact.is_nan() && actual.is_nan()) {
        return 0.0;
    }
    if exact.is_nan() || actual.is_nan() {
        return f64::INFINITY;
    }
    // An overflow counts as the number after the greatest.
    let beyond = if actual.is_infinite() { 1.0 } else { 0.0 };
    let exponent = libm::ilogb(exact.abs().next_down().clamp(T::LEAST_NORMAL, T::GREATEST));
    let distance = (actual.clamp(-T::GREATEST, T::GREATEST) - exact).abs();
    libm::scalbn(distance, T::DIGITS - 1 - exponent) + beyond
}

fn check<T: Real>(queue: &Queue, index: usize) -> Outcome {
    let entry = |(index, function): (usize, &Function)| format!(" FUNCTION({index}, {})", function.call);
    let entries: String = FUNCTIONS.iter().enumerate().map(entry).collect();
    let kernels = Kernels::of::<T>(queue, &format!("#define FUNCTIONS{entries}\n{}", include_str!("math.cl")))?;
    let (function, inputs) = (&FUNCTIONS[index], operands::<T>((many(queue) / 4).min(6000)));
    let arguments = (Buffer::from_slice(inputs.as_flattened()).read(), index);
    let out: Vec<T> = kernels.output("evaluate", singly(inputs.len()), arguments, inputs.len())?;

    let measure = |item: usize| {
        let [x, y, z] = inputs[item].map(T::into);
        let operands = Operands { x, y, z, n: (item % 15) as i32 - 7 };
        let exact = (function.exact)(operands);
        (error::<T>(exact, out[item].into()), item, operands.n, exact)
    };
    let bound = T::bound(function);
    let wrong: Vec<_> = (0..inputs.len()).map(measure).filter(|&(ulps, ..)| ulps > bound).collect();
    let Some(&(ulps, item, n, exact)) = wrong.iter().max_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(()) };
    let [x, y, z] = inputs[item];
    let named = [('x', format!("{x:e}")), ('y', format!("{y:e}")), ('z', format!("{z:e}")), ('n', n.to_string())];
    let used = named.iter().filter(|(name, _)| function.takes(*name)).map(|(name, value)| format!("{name} = {value}"));
    Err(Verdict::Failed(format!(
        "{} at {}: expected {exact:e}, got {:e}, which is {ulps:.3e} ULP off where {bound} are allowed; \
         the worst of {} wrong in {}",
        function.call,
        used.collect::<Vec<_>>().join(", "),
        out[item],
        wrong.len(),
        inputs.len()
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_count_places_of_the_exact_result() {
        let step = f64::from(f32::EPSILON);
        assert_eq!(error::<f32>(1.5, 1.5 + 3.0 * step), 3.0);
        assert_eq!(error::<f32>(1.0, 1.0 - step / 2.0), 1.0);
        assert_eq!(error::<f64>(-3.0, (-3.0f64).next_up()), 1.0);
        assert_eq!(error::<f32>(f32::GREATEST, f64::INFINITY), 1.0);
        assert_eq!(error::<f32>(1e300, f64::INFINITY), 0.0);
        assert_eq!(error::<f32>(1e-40, 0.0), 0.0);
        assert_eq!(error::<f32>(1.0, f64::NAN), f64::INFINITY);
        assert_eq!(error::<f32>(f64::NAN, 1.0), f64::INFINITY);
    }
}
