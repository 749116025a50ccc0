//! Generated kernels that call the user's. They give a pointer any offset, fold reduction variables, and
//! merge launches; the driver's compiler inlines the calls.
//!
//! A recipe says what to generate, and is cheap to make, so a launch that has been seen renders no text.

mod render;

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Build, Code, DeviceKernel, Parameter, Text};
use crate::driver::{Grid, Space};
use crate::schedule::{Arg, Launch, Value};
use crate::{ErrorKind, Result};

/// What one kernel keeps of the wrappers that start with it. Graphs and launches hold on to their own.
const MOST_KEPT: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Style {
    /// One call.
    Single,
    /// Calls from one work-group, with a barrier between them.
    Batch,
    /// Calls from each item, on pointers that don't alias.
    Fusion,
}

/// A reduction variable: each item gets a slot in local memory, and each group's slots fold into one result.
pub struct Fold<'a> {
    /// Which of the kernel's arguments it is. The launch has the group's local memory there.
    pub position: usize,
    /// Defines `sy_element` and `sy_combine`.
    pub operator: (u64, &'a Text),
    pub identity: Value,
    /// The use that takes a result for each group.
    pub results: usize,
    /// The result is combined with the value that is there.
    pub keeps: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    style: Style,
    slots: SmallVec<Slot, 12>,
    calls: SmallVec<Call, 1>,
    /// Each fold's operator, its first slot, and the slot of its results.
    folds: SmallVec<(u64, u16, u16), 2>,
    /// It has folds, over groups of one dimension.
    folds_a_line: bool,
}

/// A parameter of the wrapper.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    /// The start of an allocation. An `Offset` follows.
    Bytes(Space),
    Offset,
    Local,
    /// Declared as this parameter of this call is.
    Like(u16, u16),
    Limit,
    /// A fold's slots, identity and flag, in a row.
    FoldSlots,
    FoldIdentity,
    FoldKeeps,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Call {
    kernel: u64,
    operands: SmallVec<Operand, 8>,
    /// The slot with the range beyond which items skip the call.
    guard: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    Slot(u16),
    /// The pointer of this slot, moved by the offset in the next.
    Shifted(u16),
    /// The item's own element of a fold's slots.
    Own(u16),
}

/// A wrapper in the making.
#[derive(Clone)]
pub struct Wrapper<'a> {
    recipe: Recipe,
    kernels: SmallVec<&'a Arc<DeviceKernel>, 1>,
    operators: SmallVec<&'a Text, 2>,
    /// An argument for each slot, and the name that the user knows it by.
    args: SmallVec<(Arg, &'a str), 12>,
}

impl<'a> Wrapper<'a> {
    pub fn new(style: Style) -> Self {
        let recipe = Recipe {
            style,
            slots: SmallVec::new(),
            calls: SmallVec::new(),
            folds: SmallVec::new(),
            folds_a_line: false,
        };
        Self { recipe, kernels: SmallVec::new(), operators: SmallVec::new(), args: SmallVec::new() }
    }

    /// Adds a call to a callable kernel. With `guarded`, only the items of the launch's own range make it.
    pub fn call(&mut self, launch: &'a Launch, guarded: bool, folds: &[Fold<'a>]) {
        let (call, parameters) = (self.kernels.len() as u16, launch.kernel.parameters.as_deref().unwrap_or_default());
        self.kernels.push(&launch.kernel);
        self.recipe.folds_a_line = !folds.is_empty() && launch.grid.dimensions == 1;
        let mut operands = SmallVec::new();
        for (position, (arg, parameter)) in launch.args.iter().zip(parameters).enumerate() {
            let name = parameter.name.as_str();
            let operand = match (arg, folds.iter().find(|fold| fold.position == position)) {
                (_, Some(fold)) => Operand::Own(self.fold(fold, arg, name)),
                (Arg::Memory { index, element_wise }, _) if parameter.is_pointer() => {
                    Operand::Shifted(self.pointer(*index, *element_wise, parameter.space, name))
                }
                (Arg::Base { index, element_wise }, _) => {
                    Operand::Slot(self.pointer(*index, *element_wise, parameter.space, name))
                }
                (Arg::Offset(index), _) => Operand::Slot(self.pointer(*index, false, Space::Global, name) + 1),
                _ => {
                    let slot =
                        if matches!(arg, Arg::Local(_)) { Slot::Local } else { Slot::Like(call, position as u16) };
                    let shared = self.shared_slot(arg, parameter, &operands);
                    Operand::Slot(shared.unwrap_or_else(|| self.push(slot, arg.clone(), name)))
                }
            };
            operands.push(operand);
        }
        let guard = guarded.then(|| {
            let limit = Arg::value(&[0, 1, 2, 2].map(|axis| launch.grid.global[axis] as u32));
            let is_same =
                |slot: &usize| self.recipe.slots[*slot] == Slot::Limit && same_value(&self.args[*slot].0, &limit);
            (0..self.args.len())
                .find(is_same)
                .map_or_else(|| self.push(Slot::Limit, limit.clone(), "range"), |slot| slot as u16)
        });
        self.recipe.calls.push(Call { kernel: launch.kernel.id, operands, guard });
    }

    fn push(&mut self, slot: Slot, arg: Arg, name: &'a str) -> u16 {
        self.recipe.slots.push(slot);
        self.args.push((arg, name));
        self.args.len() as u16 - 1
    }

    fn pointer(&mut self, index: usize, element_wise: bool, space: Space, name: &'a str) -> u16 {
        let known =
            self.args.iter().position(|(arg, _)| matches!(arg, Arg::Base { index: known, .. } if *known == index));
        known.map(|slot| slot as u16).unwrap_or_else(|| {
            self.push(Slot::Bytes(space), Arg::Base { index, element_wise }, name);
            self.push(Slot::Offset, Arg::Offset(index), name) - 1
        })
    }

    fn fold(&mut self, fold: &Fold<'a>, slots: &Arg, name: &'a str) -> u16 {
        let first = self.push(Slot::FoldSlots, slots.clone(), name);
        self.push(Slot::FoldIdentity, Arg::Value(fold.identity.clone()), name);
        self.push(Slot::FoldKeeps, Arg::value(&i32::from(fold.keeps)), name);
        let results = self.pointer(fold.results, false, Space::Global, name);
        self.recipe.folds.push((fold.operator.0, first, results));
        self.operators.push(fold.operator.1);
        first
    }

    /// A slot of an earlier call that can serve again. A call never takes one twice, so the compiler learns
    /// no more of its values than in a launch of its own.
    fn shared_slot(&self, arg: &Arg, parameter: &Parameter, taken: &[Operand]) -> Option<u16> {
        let serves = |&slot: &u16| match (self.recipe.slots[usize::from(slot)], &self.args[usize::from(slot)].0, arg) {
            (Slot::Local, Arg::Local(known), Arg::Local(bytes)) => known == bytes,
            (Slot::Like(call, position), known, _) => {
                let is_builtin = parameter.element.is_some_and(|element| element.scalar.is_some());
                is_builtin && self.parameter(call, position).element == parameter.element && same_value(known, arg)
            }
            _ => false,
        };
        (0..self.args.len() as u16).filter(|&slot| !taken.contains(&Operand::Slot(slot))).find(serves)
    }

    fn parameter(&self, call: u16, position: u16) -> &'a Parameter {
        &self.kernels[usize::from(call)].parameters.as_deref().unwrap_or_default()[usize::from(position)]
    }

    /// Whether the device has room for its arguments and its local memory.
    pub fn fits(&self) -> bool {
        let info = self.kernels[0].build.device.info();
        let size = |arg: &Arg| match arg {
            Arg::Value(value) => value.len(),
            Arg::Variable(cell) => cell.get().len(),
            _ => 8,
        };
        let pad = |end: usize, size: usize| end.next_multiple_of(size.next_power_of_two().clamp(8, 128)) + size;
        let local = |arg: &Arg| if let Arg::Local(bytes) = arg { bytes.next_multiple_of(128) as u64 } else { 0 };
        // Some drivers take part of the room for arguments of their own.
        self.args.iter().map(|(arg, _)| size(arg)).fold(128, pad) <= info.max_parameter_size
            && self.args.iter().map(|(arg, _)| local(arg)).sum::<u64>() < info.local_memory
    }

    /// Builds the wrapper, unless it is known.
    pub fn finish(self, grid: Grid) -> Result<Launch> {
        let first = self.kernels[0];
        let known = first.wrappers.lock().get(&self.recipe).cloned();
        let kernel = known.unwrap_or_else(|| {
            let built = self.build().map(Arc::new);
            if built.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Build) {
                let mut wrappers = first.wrappers.lock();
                if wrappers.len() == MOST_KEPT {
                    wrappers.clear();
                }
                wrappers.insert(self.recipe.clone(), built.clone());
            }
            built
        })?;
        Ok(Launch { kernel, args: self.args.into_iter().map(|(arg, _)| arg).collect(), grid })
    }

    fn build(&self) -> Result<DeviceKernel> {
        let (text, entry) = self.render()?;
        let mut kernel = DeviceKernel::new(
            Arc::new(Build::new(&Code::Text(Arc::new(text)), self.kernels[0].build.device)?),
            &entry,
        )?;
        let mut names: Vec<&str> = self.kernels.iter().map(|kernel| &*kernel.name).collect();
        names.dedup();
        kernel.name = names.join("+").into();
        if let Some(parameters) = &mut kernel.parameters {
            for (parameter, (_, name)) in parameters.iter_mut().zip(&self.args) {
                parameter.name = (*name).to_owned();
            }
            self.restore_elements(parameters);
        }
        Ok(kernel)
    }

    /// A wrapper declares pointers to bytes, but what looks at its launch counts in the user's elements.
    fn restore_elements(&self, parameters: &mut [Parameter]) {
        for (call, kernel) in self.recipe.calls.iter().zip(&self.kernels) {
            for (operand, declared) in call.operands.iter().zip(kernel.parameters.iter().flatten()) {
                if let Operand::Slot(slot) | Operand::Shifted(slot) = *operand
                    && let Slot::Bytes(_) = self.recipe.slots[usize::from(slot)]
                {
                    parameters[usize::from(slot)].element = declared.element;
                }
            }
        }
    }
}

fn same_value(a: &Arg, b: &Arg) -> bool {
    match (a, b) {
        (Arg::Value(a), Arg::Value(b)) => a == b,
        (Arg::Variable(a), Arg::Variable(b)) => Arc::ptr_eq(a, b),
        _ => false,
    }
}
