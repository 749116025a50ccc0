//! Matching arguments to a kernel's parameters.

use std::fmt::Display;

use smallvec::SmallVec;

use crate::algorithm::Reducing;
use crate::driver::Space;
use crate::error::{ensure, error};
use crate::memory::{Access, ElementType, Mode, Region, Scalar, Use};
use crate::program::{DeviceKernel, Parameter, Role};
use crate::schedule::{Arg, Command, Value};
use crate::{Error, Result, Sampler};

pub struct Binder<'a> {
    pub(crate) kernel: &'a DeviceKernel,
    pub(crate) command: &'a mut Command,
    pub(crate) args: SmallVec<Arg, 4>,
    pub(crate) reductions: Vec<Reducing>,
    pub(crate) local_bytes: usize,
}

impl<'a> Binder<'a> {
    #[inline]
    pub(crate) fn new(kernel: &'a DeviceKernel, command: &'a mut Command) -> Self {
        Self { kernel, command, args: SmallVec::new(), reductions: Vec::new(), local_bytes: 0 }
    }

    /// The next parameter, if the driver has told of it.
    #[inline]
    fn parameter(&self) -> Option<&'a Parameter> {
        self.kernel.parameters.as_deref()?.get(self.args.len())
    }

    /// Takes the next parameter if it `suits`; `given` says what came otherwise.
    #[inline]
    fn expect<G: Display>(
        &self,
        suits: impl FnOnce(&Parameter) -> bool,
        given: impl FnOnce() -> G,
    ) -> Result<Option<&'a Parameter>> {
        match self.parameter() {
            Some(parameter) if !suits(parameter) => {
                Err(self.mismatch(parameter, format_args!("but it was given {}", given())))
            }
            parameter => Ok(parameter),
        }
    }

    #[cold]
    fn mismatch(&self, parameter: &Parameter, problem: impl Display) -> Error {
        let Parameter { name, type_name, .. } = parameter;
        let space = match parameter.space {
            Space::Private => "",
            Space::Global if parameter.is_const => "global const ",
            Space::Global => "global ",
            Space::Constant => "constant ",
            Space::Local => "local ",
            Space::ReadImage => "read_only ",
            Space::WriteImage => "write_only ",
            Space::ReadWriteImage => "read_write ",
        };
        let is_alias =
            |element: &ElementType| element.name().is_none_or(|builtin| builtin != type_name.trim_end_matches('*'));
        let meaning = parameter
            .element
            .filter(is_alias)
            .map_or_else(String::new, |element| format!(", which stands for {element}"));
        error!(
            Argument,
            "the argument `{name}` of kernel `{}` is `{space}{type_name}`{meaning}, {problem}", self.kernel.name
        )
    }

    #[inline]
    pub(crate) fn value(&mut self, given: ElementType, arg: Arg) -> Result<()> {
        let suits = |parameter: &Parameter| {
            parameter.space == Space::Private
                && parameter.role == Role::Plain
                && parameter.element.is_none_or(|declared| is_same(declared, given))
        };
        self.expect(suits, || given)?;
        self.args.push(arg);
        Ok(())
    }

    #[inline]
    pub(crate) fn integer(&mut self, value: u64) -> Result<()> {
        let integer = |parameter: &Parameter| {
            parameter.element.filter(|element| element.lanes == 1)?.scalar.filter(|scalar| !scalar.is_float())
        };
        let parameter =
            self.expect(|parameter| parameter.space == Space::Private && integer(parameter).is_some(), || "a `usize`")?;
        let scalar = parameter.and_then(integer).unwrap_or(Scalar::Ulong);
        if let Some(parameter) = parameter.filter(|_| Some(value) > scalar.largest_integer()) {
            return Err(self.mismatch(parameter, format_args!("which can't hold {value}")));
        }
        let mut bytes = Value::from(&value.to_le_bytes()[..scalar.size()]);
        if cfg!(target_endian = "big") {
            bytes.reverse();
        }
        self.args.push(Arg::Value(bytes));
        Ok(())
    }

    #[inline]
    pub(crate) fn memory(
        &mut self,
        access: Access,
        given: ElementType,
        dimensions: usize,
        needs_const: bool,
    ) -> Result<()> {
        let Access { mut used, layout, origin, element_wise, error } = access;
        error.map_or(Ok(()), Err)?;
        let suits = |parameter: &Parameter| {
            matches!(parameter.space, Space::Global | Space::Constant) && points_to(parameter, given)
        };
        let parameter = self.expect(suits, || format!("{} of {given}", used.storage))?;
        if let Some(parameter) = parameter {
            self.check_access(parameter, &used, needs_const)?;
        }
        let index = self.command.uses.len();
        if let Some(view) = parameter.filter(|parameter| parameter.role == Role::View) {
            let size = view.element.map_or(given.size, |element| element.size);
            if layout.extent[2] % size != 0 || (dimensions > 1 && layout.pitch[1] % size != 0) {
                return Err(
                    self.mismatch(view, format_args!("but the rows of {} are no whole number of those", used.storage))
                );
            }
            self.view(index, element_wise, &layout, size, dimensions, origin);
        } else {
            self.args.push(Arg::Memory { index, element_wise });
        }
        used.alignment = self.kernel.habits.alignment;
        self.command.uses.push(used);
        Ok(())
    }

    fn view(
        &mut self,
        index: usize,
        element_wise: bool,
        layout: &Region,
        size: usize,
        dimensions: usize,
        origin: [usize; 3],
    ) {
        let mut numbers = [1, 1, 1, origin[0], origin[1], origin[2], layout.pitch[0] / size, layout.pitch[1] / size];
        numbers[..dimensions].copy_from_slice(&layout.shape::<3>(size)[3 - dimensions..]);
        self.args.extend([
            Arg::Base { index, element_wise },
            Arg::Offset(index),
            Arg::value(&numbers.map(|number| number as i64)),
        ]);
    }

    /// Passes a use that the command has already, to a view of one dimension in a built-in kernel.
    pub(crate) fn view_again(&mut self, index: usize) {
        let size = self.parameter().and_then(|parameter| parameter.element).map_or(1, |element| element.size);
        self.view(index, false, &self.command.uses[index].region.clone(), size, 1, [0; 3]);
    }

    #[inline]
    fn check_access(&self, parameter: &Parameter, used: &Use, needs_const: bool) -> Result<()> {
        let (storage, largest) = (&used.storage, self.kernel.build.device.info().max_constant_buffer);
        let problem = match used.mode {
            Mode::Read if needs_const && !parameter.is_const => format!(
                "so it could write to {storage} through a `read` accessor; declare it `const`, pass `read_write()`, \
                 or wrap the accessor in `Unchecked` if the kernel only reads and can't be edited"
            ),
            Mode::DiscardWrite if parameter.is_const => {
                format!("so it can't fill {storage} as `discard_write` promises; pass `read()`")
            }
            _ if parameter.space == Space::Constant && used.window.len() as u64 > largest => {
                format!("which holds {largest} bytes at most, but {storage} has {}", used.window.len())
            }
            _ => return Ok(()),
        };
        Err(self.mismatch(parameter, problem))
    }

    pub(crate) fn local(&mut self, given: ElementType, len: usize) -> Result<()> {
        self.expect(
            |parameter| parameter.space == Space::Local && points_to(parameter, given),
            || format!("local memory of {given}"),
        )?;
        // OpenCL has no empty local memory.
        let bytes = len.max(1).saturating_mul(given.size);
        self.local_bytes = self.local_bytes.saturating_add(bytes);
        self.args.push(Arg::Local(bytes));
        Ok(())
    }

    /// A reduction variable's local memory, whose size is settled with the launch's groups.
    pub(crate) fn slot(&mut self, given: ElementType) -> Result<()> {
        let suits = |parameter: &Parameter| {
            parameter.space == Space::Local && parameter.element.is_none_or(|declared| is_same(declared, given))
        };
        self.expect(suits, || format!("a reduction variable of {given}, which takes a `local` pointer to that"))?;
        self.args.push(Arg::Local(given.size));
        Ok(())
    }

    pub(crate) fn image(&mut self, used: Use) -> Result<()> {
        let shape = used.storage.image.get().ok_or_else(|| error!(Invalid, "{} is no image", used.storage))?;
        shape.check(self.kernel.build.device)?;
        let suits = |parameter: &Parameter| {
            let writes = matches!(parameter.space, Space::WriteImage | Space::ReadWriteImage);
            parameter.type_name.contains(&format!("image{}d_t", shape.dimensions)) && writes == used.mode.writes()
        };
        self.expect(suits, || format!("`{}` access to a {}D image", used.mode.name(), shape.dimensions))?;
        self.args.push(Arg::Memory { index: self.command.uses.len(), element_wise: false });
        self.command.uses.push(used);
        Ok(())
    }

    pub(crate) fn sampler(&mut self, sampler: &Sampler) -> Result<()> {
        self.expect(|parameter| parameter.role == Role::Sampler, || "a sampler")?;
        self.args.push(Arg::Sampler(sampler.on(self.kernel.build.device)?));
        Ok(())
    }

    #[inline]
    pub(crate) fn check_count(&self) -> Result<()> {
        let kernel = self.kernel;
        ensure!(self.args.len() == kernel.info.parameters, Argument, "{}", self.miscount());
        Ok(())
    }

    #[cold]
    fn miscount(&self) -> String {
        let parameters = self.kernel.parameters.as_deref().unwrap_or_default();
        let hidden =
            |count: usize| parameters.iter().take(count).filter(|parameter| parameter.role == Role::ViewPart).count();
        let names: Vec<&str> = parameters
            .iter()
            .filter(|parameter| parameter.role != Role::ViewPart)
            .map(|parameter| parameter.name.as_str())
            .collect();
        let [wanted, given] = [self.kernel.info.parameters, self.args.len()].map(|count| count - hidden(count));
        format!(
            "kernel `{}` takes {wanted} arguments ({}), but it was given {given}",
            self.kernel.name,
            names.join(", ")
        )
    }
}

/// Vectors and their scalars stand for each other, and an array or a struct for any run of what is declared.
/// 3-vectors are the exception, since packed triples would lack their fourth lane.
#[inline]
fn points_to(parameter: &Parameter, given: ElementType) -> bool {
    parameter.element.is_none_or(|declared| match (declared.scalar, given.scalar) {
        (Some(_), Some(_)) => declared.scalar == given.scalar && (declared.lanes, given.lanes) != (3, 1),
        (Some(_), None) => given.size.is_multiple_of(declared.size) && numbers_agree(declared, given),
        (None, Some(_)) => false,
        (None, None) => given.size == declared.size,
    })
}

/// Of a Rust struct only the size is known.
#[inline]
fn is_same(declared: ElementType, given: ElementType) -> bool {
    declared == given || (given.scalar.is_none() && declared.size == given.size && numbers_agree(declared, given))
}

/// An array of bytes is raw data, of any type.
#[inline]
fn numbers_agree(declared: ElementType, given: ElementType) -> bool {
    declared
        .scalar
        .is_none_or(|declared| given.innermost().is_none_or(|given| given == declared || given == Scalar::Uchar))
}
