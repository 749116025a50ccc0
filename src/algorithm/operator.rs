//! Operators: how two elements combine, as OpenCL C.

use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use bytemuck::{Pod, Zeroable};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::error::ensure;
use crate::memory::{ElementType, Number, Scalar};
use crate::program::Text;
use crate::schedule::Value;
use crate::{Aspect, Device, Kernel, Program, Result, Source};

/// Combines elements of `T` into an `R`, for reductions and scans.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let x = Buffer::from_vec(vec![3, -1, 4, -1, 5]);
/// let (sum, least) = (Buffer::new(1)?, Buffer::new(1)?);
/// queue.reduce(x.read(), sum.discard_write(), &Operator::sum())?;
/// queue.reduce(x.read(), least.discard_write(), &Operator::min_index())?;
/// assert_eq!(sum.host_read()?[0], 10);
/// assert_eq!(least.host_read()?[0], syclone::Indexed::new(-1, 1));
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Operator<T, R = T> {
    pub(super) code: Arc<OperatorCode>,
    types: PhantomData<fn(T) -> R>,
}

/// A [`Number`] that has bitwise operators.
pub trait Integer: Number + std::ops::Not<Output = Self> {}
impl<T: Number + std::ops::Not<Output = T>> Integer for T {}

pub struct OperatorCode {
    pub id: u64,
    pub identity: Value,
    pub input: ElementType,
    pub element: ElementType,
    /// Defines `sy_element` and `sy_combine`.
    definition: String,
    /// What cl/algorithm/reduce.cl needs to take the input, where that is no plain `sy_element`.
    input_macros: String,
    text: OnceCell<Text>,
    /// To reduce the input, to reduce elements, and to scan.
    programs: [OnceCell<Program>; 3],
}

#[derive(Clone, Copy)]
pub enum Family {
    ReduceInput,
    ReduceElements,
    Scan,
}

impl<T: Pod, R: Pod> Operator<T, R> {
    fn with(identity: R, definition: String, input_macros: String) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let code = OperatorCode {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            identity: Value::from(bytemuck::bytes_of(&identity)),
            input: ElementType::of::<T>(),
            element: ElementType::of::<R>(),
            definition,
            input_macros,
            text: OnceCell::new(),
            programs: Default::default(),
        };
        Self { code: Arc::new(code), types: PhantomData }
    }

    /// A built-in operator is made once, so that its kernels are built once.
    fn built_in(name: &'static str, scalar: Scalar, make: impl FnOnce() -> Self) -> Self {
        type Known = HashMap<(&'static str, Scalar), Arc<OperatorCode>>;
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        Self { code: KNOWN.lock().entry((name, scalar)).or_insert_with(|| make().code).clone(), types: PhantomData }
    }
}

fn definition(prelude: &str, type_name: &str, expression: &str) -> String {
    format!(
        "#include <syclone/reduction.h>\n{prelude}\ntypedef {type_name} sy_element;\n\
         static sy_element sy_combine(sy_element a, sy_element b) {{\nreturn {expression}\n;}}\n"
    )
}

impl<T: Pod> Operator<T> {
    /// Any operator on a number or a vector: an OpenCL C `expression` of `a` and `b`.
    ///
    /// Keep the result and reuse it, since each has kernels of its own.
    ///
    /// # Safety
    ///
    /// The expression must have no undefined behaviour. For a right result it must be associative, for a
    /// reduction commutative too, and `identity` must leave any value as it is.
    pub unsafe fn custom(identity: T, expression: &str) -> Result<Self> {
        let name = ElementType::of::<T>().name();
        ensure!(
            name.is_some(),
            Invalid,
            "OpenCL C has no `{}`; see `Operator::custom_type`",
            std::any::type_name::<T>()
        );
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::custom_type(identity, expression, &name.unwrap_or_default(), "") })
    }

    /// As [`custom`](Self::custom), on the type `type_name`. `prelude` defines that, and any function that
    /// the expression calls.
    ///
    /// # Safety
    ///
    /// As for `custom`, and for the prelude too.
    pub unsafe fn custom_type(identity: T, expression: &str, type_name: &str, prelude: &str) -> Self {
        Self::with(identity, definition(prelude, type_name, expression), "#define INPUT sy_element\n".to_owned())
    }
}

impl<T: Number> Operator<T> {
    /// `function` is a macro of syclone/operators.h.
    fn of_numbers(function: &'static str, identity: T) -> Self {
        Self::built_in(function, T::SCALAR, || {
            let name = T::SCALAR.name();
            // Signed overflow is undefined in OpenCL C, so sums and products of integers are worked unsigned.
            let wraps = !T::SCALAR.is_float() && ["syclone_plus", "syclone_multiplies"].contains(&function);
            let lane = if wraps { format!("u{}", name.trim_start_matches('u')) } else { name.to_owned() };
            let wide = if wraps && size_of::<T>() < 4 { "uint" } else { &lane };
            let macros = format!(
                "#define INPUT {name}\n#define LANE {lane}\n#define LANES4 {lane}4\n#define LANES16 {lane}16\n#define COMBINE {function}\n"
            );
            Self::with(identity, definition("", name, &format!("{function}(({wide})a, ({wide})b)")), macros)
        })
    }

    /// The sum. Integers wrap.
    pub fn sum() -> Self {
        Self::of_numbers("syclone_plus", T::zeroed())
    }

    /// The product. Integers wrap.
    pub fn product() -> Self {
        Self::of_numbers("syclone_multiplies", T::ONE)
    }

    /// The least. NaNs are passed over.
    pub fn min() -> Self {
        Self::of_numbers(if T::SCALAR.is_float() { "fmin" } else { "syclone_minimum" }, T::HIGHEST)
    }

    /// The greatest. NaNs are passed over.
    pub fn max() -> Self {
        Self::of_numbers(if T::SCALAR.is_float() { "fmax" } else { "syclone_maximum" }, T::LOWEST)
    }
}

impl<T: Integer> Operator<T> {
    /// The bits that all have.
    pub fn bit_and() -> Self {
        Self::of_numbers("syclone_bit_and", !T::zeroed())
    }

    /// The bits that any has.
    pub fn bit_or() -> Self {
        Self::of_numbers("syclone_bit_or", T::zeroed())
    }

    /// The bits that an odd number have.
    pub fn bit_xor() -> Self {
        Self::of_numbers("syclone_bit_xor", T::zeroed())
    }
}

impl<T: Number> Operator<T, Indexed<T>> {
    fn with_index(wins: &'static str, identity: T) -> Self {
        Self::built_in(wins, T::SCALAR, || {
            let name = T::SCALAR.name();
            let definition = definition("", &format!("syclone_indexed_{name}"), &format!("{wins}(a, b) ? b : a"));
            let macros = format!("#define INPUT {name}\n#define LIFT(value, index) ((sy_element){{index, value}})\n");
            Self::with(Indexed::none(identity), definition, macros)
        })
    }

    /// The least and its first index. NaNs are passed over.
    pub fn min_index() -> Self {
        Self::with_index("syclone_index_is_less", T::HIGHEST)
    }

    /// The greatest and its first index. NaNs are passed over.
    pub fn max_index() -> Self {
        Self::with_index("syclone_index_is_greater", T::LOWEST)
    }
}

impl OperatorCode {
    pub fn check(&self, device: Device) -> Result<()> {
        for (scalar, aspect) in [(Scalar::Half, Aspect::Fp16), (Scalar::Double, Aspect::Fp64)] {
            ensure!(
                self.input.scalar != Some(scalar) || device.has(aspect),
                Unsupported,
                "{device} has no arithmetic on `{}`",
                scalar.name()
            );
        }
        Ok(())
    }

    pub fn text(&self) -> Result<&Text> {
        self.text.get_or_try_init(|| Text::of(&self.definition))
    }

    pub fn kernel(&self, family: Family, name: &str) -> Result<Kernel> {
        const REDUCE: &str = include_str!("../../cl/algorithm/reduce.cl");
        let (index, macros, kernels) = match family {
            Family::ReduceElements if self.input != self.element => (1, "#define INPUT sy_element\n", REDUCE),
            Family::ReduceInput | Family::ReduceElements => (0, self.input_macros.as_str(), REDUCE),
            Family::Scan => (2, "", include_str!("../../cl/algorithm/scan.cl")),
        };
        self.programs[index]
            .get_or_try_init(|| Program::new(Source::new([&self.definition, macros, kernels].concat())))?
            .kernel(name)
    }
}

/// A value and where it was found: the result of [`Operator::min_index`] and [`Operator::max_index`].
///
/// In a kernel it is `syclone_indexed_float` and its kin, from `<syclone/reduction.h>`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Indexed<T> {
    index: u64,
    /// The value in its first bytes, so that the type has no padding.
    value: [u8; 8],
    number: PhantomData<T>,
}

// SAFETY: it is sixteen plain bytes.
unsafe impl<T> Zeroable for Indexed<T> {}
// SAFETY: as above.
unsafe impl<T: Number> Pod for Indexed<T> {}

impl<T: Number> Indexed<T> {
    /// `value`, found at `index`.
    pub fn new(value: T, index: usize) -> Self {
        let mut indexed = Self { index: index as u64, ..Self::zeroed() };
        indexed.value[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        indexed
    }

    /// What a reduction over nothing gives.
    pub(crate) fn none(identity: T) -> Self {
        Self { index: u64::MAX, ..Self::new(identity, 0) }
    }

    /// The value; the operator's identity if there was none.
    pub fn value(&self) -> T {
        bytemuck::pod_read_unaligned(&self.value[..size_of::<T>()])
    }

    /// Where it was found, if there was any.
    pub fn index(&self) -> Option<usize> {
        (self.index != u64::MAX).then_some(self.index as usize)
    }
}

impl<T: Number> PartialEq for Indexed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.value() == other.value()
    }
}

impl<T: Number + fmt::Debug> fmt::Debug for Indexed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {:?}", self.value(), self.index())
    }
}
