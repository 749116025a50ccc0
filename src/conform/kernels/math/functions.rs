//! The built-ins, their bounds, and their results in double precision on the host.

use std::f64::consts::PI;

/// The bound of a function whose result is exact, or the nearest number to that.
pub const ROUNDED: f64 = 0.5;

#[derive(Clone, Copy)]
pub struct Operands {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub n: i32,
}

pub struct Function {
    /// In OpenCL C.
    pub call: &'static str,
    /// The bounds for `float` and for `double`.
    pub ulps: [f64; 2],
    pub exact: fn(Operands) -> f64,
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.call.split_once('(').map_or("divide", |(name, _)| name)
    }

    pub fn takes(&self, operand: char) -> bool {
        self.call.trim_start_matches(self.name()).contains(operand)
    }
}

const fn within(ulps: f64, call: &'static str, exact: fn(Operands) -> f64) -> Function {
    Function { call, ulps: [ulps; 2], exact }
}

pub const FUNCTIONS: &[Function] = &[
    Function { call: "x / y", ulps: [2.5, ROUNDED], exact: |it| it.x / it.y },
    Function { call: "sqrt(x)", ulps: [3.0, ROUNDED], exact: |it| it.x.sqrt() },
    within(4.0, "acos(x)", |it| libm::acos(it.x)),
    within(4.0, "acosh(x)", |it| if it.x < 1.0 { f64::NAN } else { libm::acosh(it.x) }),
    within(5.0, "acospi(x)", |it| libm::acos(it.x) / PI),
    within(4.0, "asin(x)", |it| libm::asin(it.x)),
    within(4.0, "asinh(x)", |it| libm::asinh(it.x)),
    within(5.0, "asinpi(x)", |it| libm::asin(it.x) / PI),
    within(5.0, "atan(x)", |it| libm::atan(it.x)),
    within(6.0, "atan2(x, y)", |it| libm::atan2(it.x, it.y)),
    within(6.0, "atan2pi(x, y)", |it| libm::atan2(it.x, it.y) / PI),
    within(5.0, "atanh(x)", |it| libm::atanh(it.x)),
    within(5.0, "atanpi(x)", |it| libm::atan(it.x) / PI),
    within(2.0, "cbrt(x)", |it| libm::cbrt(it.x)),
    within(4.0, "cos(x)", |it| libm::cos(it.x)),
    within(4.0, "cosh(x)", |it| libm::cosh(it.x)),
    within(4.0, "cospi(x)", |it| cospi(it.x)),
    within(16.0, "erf(x)", |it| libm::erf(it.x)),
    within(16.0, "erfc(x)", |it| libm::erfc(it.x)),
    within(3.0, "exp(x)", |it| libm::exp(it.x)),
    within(3.0, "exp2(x)", |it| libm::exp2(it.x)),
    within(3.0, "exp10(x)", |it| libm::pow(10.0, it.x)),
    within(3.0, "expm1(x)", |it| libm::expm1(it.x)),
    within(4.0, "hypot(x, y)", |it| libm::hypot(it.x, it.y)),
    within(3.0, "log(x)", |it| libm::log(it.x)),
    within(3.0, "log2(x)", |it| libm::log2(it.x)),
    within(3.0, "log10(x)", |it| libm::log10(it.x)),
    within(2.0, "log1p(x)", |it| libm::log1p(it.x)),
    within(16.0, "pow(x, y)", |it| libm::pow(it.x, it.y)),
    within(16.0, "pown(x, n)", |it| libm::pow(it.x, it.n.into())),
    within(2.0, "rsqrt(x)", |it| 1.0 / it.x.sqrt()),
    within(4.0, "sin(x)", |it| libm::sin(it.x)),
    within(4.0, "sinh(x)", |it| libm::sinh(it.x)),
    within(4.0, "sinpi(x)", |it| sinpi(it.x)),
    within(5.0, "tan(x)", |it| libm::tan(it.x)),
    within(5.0, "tanh(x)", |it| libm::tanh(it.x)),
    within(16.0, "tgamma(x)", |it| libm::tgamma(it.x)),
    within(ROUNDED, "ceil(x)", |it| it.x.ceil()),
    within(ROUNDED, "copysign(x, y)", |it| it.x.copysign(it.y)),
    within(ROUNDED, "fabs(x)", |it| it.x.abs()),
    within(ROUNDED, "fdim(x, y)", |it| libm::fdim(it.x, it.y)),
    within(ROUNDED, "floor(x)", |it| it.x.floor()),
    within(ROUNDED, "fma(x, y, z)", |it| libm::fma(it.x, it.y, it.z)),
    within(ROUNDED, "fmax(x, y)", |it| it.x.max(it.y)),
    within(ROUNDED, "fmin(x, y)", |it| it.x.min(it.y)),
    within(ROUNDED, "fmod(x, y)", |it| libm::fmod(it.x, it.y)),
    within(ROUNDED, "ldexp(x, n)", |it| libm::scalbn(it.x, it.n)),
    within(ROUNDED, "remainder(x, y)", |it| libm::remainder(it.x, it.y)),
    within(ROUNDED, "rint(x)", |it| it.x.round_ties_even()),
    within(ROUNDED, "round(x)", |it| it.x.round()),
    within(ROUNDED, "trunc(x)", |it| it.x.trunc()),
];

/// Whole half-turns come off before the product with π can round.
fn sinpi(x: f64) -> f64 {
    let sign = if x.round() % 2.0 == 0.0 { 1.0 } else { -1.0 };
    sign * libm::sin(PI * (x - x.round()))
}

fn cospi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0).abs();
    if turn < 0.25 { libm::cos(PI * turn) } else { libm::sin(PI * (0.5 - turn)) }
}
