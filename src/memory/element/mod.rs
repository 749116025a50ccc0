//! What a Rust type is to OpenCL C.

pub mod vector;

use std::any::{TypeId, type_name};
use std::fmt;

use bytemuck::Pod;
use half::f16;
use serde::{Deserialize, Serialize};

/// A number type that OpenCL C has too.
pub trait Number: Pod + PartialOrd + Send + Sync {
    #[doc(hidden)]
    const SCALAR: Scalar;
    #[doc(hidden)]
    const ONE: Self;
    #[doc(hidden)]
    const LOWEST: Self;
    #[doc(hidden)]
    const HIGHEST: Self;
}

macro_rules! scalars {
    ($($variant:ident $name:literal $rust:ident $one:expr, $lowest:ident $highest:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Scalar {
            $($variant),*
        }

        impl Scalar {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in OpenCL C.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }

            pub fn rust_name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($rust)),*
                }
            }

            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$rust>()),*
                }
            }

            #[inline]
            fn of(id: TypeId) -> Option<Self> {
                None$(.or((id == TypeId::of::<$rust>()).then_some(Self::$variant)))*
            }
        }

        $(impl Number for $rust {
            const SCALAR: Scalar = Scalar::$variant;
            const ONE: Self = $one;
            const LOWEST: Self = Self::$lowest;
            const HIGHEST: Self = Self::$highest;
        })*
    };
}

scalars! {
    Char "char" i8 1, MIN MAX;
    Uchar "uchar" u8 1, MIN MAX;
    Short "short" i16 1, MIN MAX;
    Ushort "ushort" u16 1, MIN MAX;
    Int "int" i32 1, MIN MAX;
    Uint "uint" u32 1, MIN MAX;
    Long "long" i64 1, MIN MAX;
    Ulong "ulong" u64 1, MIN MAX;
    Half "half" f16 f16::ONE, NEG_INFINITY INFINITY;
    Float "float" f32 1.0, NEG_INFINITY INFINITY;
    Double "double" f64 1.0, NEG_INFINITY INFINITY;
}

impl Scalar {
    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    /// The largest value of an integer type.
    pub fn largest_integer(self) -> Option<u64> {
        let signed = matches!(self, Self::Char | Self::Short | Self::Int | Self::Long);
        (!self.is_float()).then(|| u64::MAX >> (64 - 8 * self.size() + usize::from(signed)))
    }
}

/// A number, a vector, or anything else, of which only the size is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ElementType {
    pub scalar: Option<Scalar>,
    pub lanes: u8,
    pub size: usize,
    /// The name of a Rust type that OpenCL C lacks.
    #[serde(skip)]
    pub rust_name: Option<&'static str>,
}

impl ElementType {
    pub const LANES: [u8; 6] = [1, 2, 3, 4, 8, 16];

    #[inline]
    pub fn of<T: Pod>() -> Self {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= 128, "an element has a size, and an alignment up to 128") };
        let id = TypeId::of::<T>();
        let known = Scalar::of(id).map(|scalar| (scalar, 1)).or_else(|| vector::lanes_of(id));
        Self {
            scalar: known.map(|(scalar, _)| scalar),
            lanes: known.map_or(1, |(_, lanes)| lanes),
            size: size_of::<T>(),
            rust_name: known.is_none().then(type_name::<T>),
        }
    }

    pub fn vector(scalar: Scalar, lanes: u8) -> Self {
        Self {
            scalar: Some(scalar),
            lanes,
            size: scalar.size() * usize::from(lanes).next_power_of_two(),
            rust_name: None,
        }
    }

    /// The number that it consists of, in an array too. Only a type's name can tell that of every array.
    pub fn innermost(&self) -> Option<Scalar> {
        let Some(name) = self.rust_name else { return self.scalar };
        match name.trim_start_matches('[').split(';').next()? {
            "usize" => Some(if usize::BITS == 64 { Scalar::Ulong } else { Scalar::Uint }),
            "isize" => Some(if isize::BITS == 64 { Scalar::Long } else { Scalar::Int }),
            name => Scalar::ALL.iter().copied().find(|scalar| scalar.rust_name() == name),
        }
    }

    /// The built-in type of this name, such as `float4`.
    pub fn parse(name: &str) -> Option<Self> {
        let (base, lanes) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let scalar = Scalar::ALL.iter().find(|scalar| scalar.name() == base)?;
        let lanes =
            if lanes.is_empty() { 1 } else { lanes.parse().ok().filter(|lanes| Self::LANES[1..].contains(lanes))? };
        Some(Self::vector(*scalar, lanes))
    }

    /// Its name in OpenCL C, if it is built in.
    pub fn name(&self) -> Option<String> {
        let name = self.scalar?.name();
        Some(if self.lanes == 1 { name.to_owned() } else { format!("{name}{}", self.lanes) })
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name(), self.scalar) {
            (Some(name), Some(scalar)) if self.lanes == 1 => write!(f, "`{name}` (`{}`)", scalar.rust_name()),
            (Some(name), _) => write!(f, "`{name}`"),
            _ => match self.rust_name {
                Some(name) => write!(f, "`{name}` ({} bytes)", self.size),
                None => write!(f, "a type of {} bytes", self.size),
            },
        }
    }
}
