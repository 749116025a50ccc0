//! What a program is made from, as the user gives it.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::text::{File, Includes};
use super::{Code, Text};
use crate::Result;
use crate::error::{ensure, error};
use crate::memory::{Number, Scalar};

/// OpenCL C or SPIR-V, with what it is built with. A string converts to one, and so does a path.
///
/// ```
/// # use syclone::prelude::*;
/// let source = Source::new("#include \"twice.h\"\nkernel void k(global T* x) { *x = TWICE(*x); }")
///     .header("twice.h", "#define TWICE(x) (2 * (x))")
///     .define("T", "float")
///     .option("-cl-fast-relaxed-math");
/// Queue::new()?.build(source)?.kernel("k")?;
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Source {
    body: Body,
    defines: Vec<(String, String)>,
    options: Vec<String>,
    includes: Includes,
}

#[derive(Clone, Debug)]
enum Body {
    Text(String),
    File(PathBuf),
    Spirv(Vec<u8>),
}

impl Source {
    /// OpenCL C text.
    pub fn new(text: impl Into<String>) -> Self {
        Self::of(Body::Text(text.into()))
    }

    /// A file of OpenCL C. Its `#include "…"` looks in its own folder first.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::of(Body::File(path.into()))
    }

    /// A SPIR-V module, for devices with [`Aspect::Spirv`](crate::Aspect::Spirv).
    pub fn spirv(module: impl Into<Vec<u8>>) -> Self {
        Self::of(Body::Spirv(module.into()))
    }

    fn of(body: Body) -> Self {
        Self { body, defines: Vec::new(), options: Vec::new(), includes: Includes::default() }
    }

    /// Defines a macro. The value may hold spaces and quotes, but no line break.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Adds compiler options, split as a shell would. `-D` and `-I` act as `define` and `include_dir`.
    pub fn option(mut self, options: impl Into<String>) -> Self {
        self.options.push(options.into());
        self
    }

    /// Adds a folder to search for includes.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.includes.folders.push(folder.into());
        self
    }

    /// Adds a header that exists only in memory, such as one from `include_str!`.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.includes.headers.insert(name.into(), text.into());
        self
    }

    pub(super) fn into_code(mut self) -> Result<Code> {
        let options = self.take_options()?;
        let main = match self.body {
            Body::Text(text) => File::in_memory("source", &text),
            Body::File(path) => File::read(&path)?,
            Body::Spirv(module) => {
                let is_spirv =
                    module.len() >= 20 && module.len() % 4 == 0 && module[..4] == 0x0723_0203_u32.to_ne_bytes();
                ensure!(is_spirv, Build, "these {} bytes are no SPIR-V module", module.len());
                return Ok(Code::Spirv { module: module.into(), constants: Vec::new(), options });
            }
        };
        let defines = self.defines.iter().map(|(name, value)| define(name, value)).collect::<Result<String>>()?;
        Ok(Code::Text(Arc::new(Text::expand(&main, &self.includes, options)?.with_defines(&defines))))
    }

    /// Moves defines and folders out of the options, so that the text alone says what is built.
    fn take_options(&mut self) -> Result<String> {
        let mut kept = Vec::new();
        for line in std::mem::take(&mut self.options) {
            let split = if cfg!(windows) { shlex::split(&line.replace('\\', "\\\\")) } else { shlex::split(&line) };
            let mut words = split.ok_or_else(|| error!(Build, "the options {line:?} have an open quote"))?.into_iter();
            while let Some(word) = words.next() {
                let Some((flag @ ("-D" | "-I"), rest)) = word.split_at_checked(2) else {
                    let plain =
                        word.starts_with('-') && !word.contains(|c: char| c.is_whitespace() || c == '"' || c == '\0');
                    ensure!(
                        plain && !word.starts_with("-include"),
                        Build,
                        "{word:?} in the options {line:?} is no OpenCL option"
                    );
                    kept.push(word);
                    continue;
                };
                let value = if rest.is_empty() { words.next() } else { Some(rest.to_owned()) };
                let value = value.ok_or_else(|| error!(Build, "nothing follows {flag} in the options {line:?}"))?;
                let (name, text) = value.split_once('=').unwrap_or((&value, "1"));
                match flag {
                    "-D" => self.defines.push((name.to_owned(), text.to_owned())),
                    _ => self.includes.folders.push(value.into()),
                }
            }
        }
        Ok(kept.join(" "))
    }
}

/// A `#define` that replaces any earlier one, and can't reach beyond its line.
pub fn define(name: &str, value: &str) -> Result<String> {
    let (identifier, parameters) = name.split_at(name.find('(').unwrap_or(name.len()));
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_list = |list: &str| list.chars().all(|c| is_word(c) || " ,.".contains(c));
    let is_name = identifier.starts_with(|c: char| !c.is_ascii_digit())
        && identifier.chars().all(is_word)
        && (parameters.is_empty() || parameters[1..].strip_suffix(')').is_some_and(is_list));
    ensure!(is_name, Build, "{name:?} is no name for a macro");
    let line = format!("#define {name} {value}\n");
    let stays = !value.contains(['\n', '\r', '\0']) && !value.contains("??/") && super::text::ends_at_its_line(&line);
    ensure!(stays, Build, "the value of the macro `{name}` would run past its line: {value:?}");
    Ok(format!("#undef {identifier}\n{line}"))
}

/// An OpenCL C literal of exactly this value.
pub fn literal<T: Number>(value: T) -> String {
    let (bytes, scalar) = (bytemuck::bytes_of(&value), T::SCALAR);
    let float = |digits: String, suffix: &str| match digits.as_str() {
        "NaN" => format!("(({})NAN)", scalar.name()),
        "inf" | "-inf" => format!("(({}){})", scalar.name(), digits.replace("inf", "INFINITY")),
        _ if scalar == Scalar::Half => format!("((half){digits}f)"),
        _ => format!("({digits}{suffix})"),
    };
    macro_rules! text {
        ($number:ty) => {
            format!("{:?}", bytemuck::pod_read_unaligned::<$number>(bytes))
        };
    }
    // The most negative number is no literal: its digits overflow before the minus applies.
    let signed = |digits: String, suffix: &str| match digits.parse::<i64>() {
        Ok(number) if number < 0 => format!("({}{suffix} - 1)", number + 1),
        _ => format!("{digits}{suffix}"),
    };
    match scalar {
        Scalar::Char => format!("((char){})", text!(i8)),
        Scalar::Uchar => format!("((uchar){})", text!(u8)),
        Scalar::Short => format!("((short){})", text!(i16)),
        Scalar::Ushort => format!("((ushort){})", text!(u16)),
        Scalar::Int => signed(text!(i32), ""),
        Scalar::Uint => format!("{}u", text!(u32)),
        Scalar::Long => signed(text!(i64), "l"),
        Scalar::Ulong => format!("{}ul", text!(u64)),
        Scalar::Half => float(text!(half::f16), ""),
        Scalar::Float => float(text!(f32), "f"),
        Scalar::Double => float(text!(f64), ""),
    }
}

macro_rules! sources {
    ($($make:ident: $($from:ty),*;)*) => {$($(
        impl From<$from> for Source {
            fn from(value: $from) -> Self {
                Self::$make(value)
            }
        }
    )*)*};
}

sources! {
    new: &str, String, &String;
    file: &Path, PathBuf, &PathBuf;
}
