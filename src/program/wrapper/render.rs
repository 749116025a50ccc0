//! The OpenCL C of a wrapper. Its parameters are `sy_0`, `sy_1` and so on, one for each slot.

use std::fmt::Write;

use super::{Operand, Recipe, Slot, Style, Wrapper};
use crate::driver::Space;
use crate::error::error;
use crate::program::text::Merger;
use crate::program::{DeviceKernel, Text};
use crate::{DeviceKind, Result};

impl Wrapper<'_> {
    /// The whole program, and the wrapper's name in it.
    pub(super) fn render(&self) -> Result<(Text, String)> {
        let mut merger = Merger::default();
        for &kernel in &self.kernels {
            merger.add(text_of(kernel)?, kernel.build.signatures.iter().map(|signature| signature.name.as_str()))?;
        }
        self.operators.iter().try_for_each(|operator| merger.add(operator, std::iter::empty()))?;

        let entry = merger.fresh_name("sy_wrapper");
        let parameters = (0..self.args.len()).map(|slot| self.declare(slot, &merger)).collect::<Result<Vec<_>>>()?;
        let ([helpers, starts, folds], calls) = (self.folds(&merger), self.calls(&merger)?);
        let code = format!("{helpers}kernel void {entry}({}) {{\n{starts}{calls}{folds}}}\n", parameters.join(", "));
        let headers: &[&str] = if folds.is_empty() { &[] } else { &["syclone/fold.h"] };
        Ok((merger.finish(headers, &code), entry))
    }

    fn declare(&self, slot: usize, merger: &Merger<'_>) -> Result<String> {
        let declared = match self.recipe.slots[slot] {
            Slot::Bytes(Space::Constant) => "constant char*".to_owned(),
            Slot::Bytes(_) if self.recipe.style == Style::Fusion => "global char* restrict".to_owned(),
            Slot::Bytes(_) => "global char*".to_owned(),
            Slot::Offset => "long".to_owned(),
            Slot::Local => "local long16*".to_owned(),
            Slot::Limit => "uint4".to_owned(),
            Slot::FoldSlots => format!("local {}*", self.fold_name(slot, "sy_element", merger)),
            Slot::FoldIdentity => self.fold_name(slot, "sy_element", merger),
            Slot::FoldKeeps => "int".to_owned(),
            Slot::Like(call, position) => {
                let parameter = self.parameter(call, position);
                let builtin = parameter.element.and_then(|element| element.name());
                let declared = merger.name(text_of(self.kernels[usize::from(call)])?, &parameter.type_name);
                format!("{}{}", qualifier(parameter.space), builtin.unwrap_or(declared))
            }
        };
        Ok(format!("{declared} sy_{slot}"))
    }

    fn calls(&self, merger: &Merger<'_>) -> Result<String> {
        let mut lines = Vec::new();
        for (call, &kernel) in self.recipe.calls.iter().zip(&self.kernels) {
            let guard = call.guard.map_or_else(String::new, |limit| {
                let within = [0, 1, 2].map(|axis| format!("get_global_id({axis}) < sy_{limit}.s{axis}"));
                format!("if ({}) ", within.join(" && "))
            });
            let operands: Vec<String> = call.operands.iter().map(|operand| operand.render(&self.recipe)).collect();
            lines.push(format!(
                "  {guard}{}({});\n",
                merger.name(text_of(kernel)?, &kernel.entry),
                operands.join(", ")
            ));
        }
        let is_batch = self.recipe.style == Style::Batch;
        Ok(lines.join(if is_batch { "  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n" } else { "" }))
    }

    /// What the reduction variables need before the kernel, before its calls, and after them.
    fn folds(&self, merger: &Merger<'_>) -> [String; 3] {
        let [mut helpers, mut before, mut after] = <[String; 3]>::default();
        let [item, count] = self.recipe.item_and_count();
        for &(_, first, results) in &self.recipe.folds {
            let [element, combine] =
                ["sy_element", "sy_combine"].map(|name| self.fold_name(first.into(), name, merger));
            let (identity, keeps) = (first + 1, first + 2);
            let results = format!("(global {element}*)(sy_{results} + sy_{})", results + 1);
            _ = writeln!(before, "  sy_{first}[{item}] = sy_{identity};");
            if self.kernels[0].build.device.kind() == DeviceKind::Cpu {
                let run = merger.fresh_name(&format!("sy_fold{first}_"));
                let body = format!("SYCLONE__FOLD_RUN({element}, {combine}, slots, count);");
                _ = writeln!(helpers, "void {run}(local {element}* slots, size_t count) {{ {body} }}");
                _ = writeln!(after, "  SYCLONE__FOLD_ALONE({run}, sy_{first}, {item}, {count});");
            } else {
                _ = writeln!(after, "  SYCLONE__FOLD_TOGETHER({combine}, sy_{first}, {item});");
            }
            _ = writeln!(after, "  SYCLONE__FOLD_STORE({combine}, sy_{first}, {item}, {results}, sy_{keeps})");
        }
        [helpers, before, after]
    }

    /// What a name has become in the operator of the fold that has this slot.
    fn fold_name(&self, slot: usize, name: &str, merger: &Merger<'_>) -> String {
        let fold = self.recipe.folds.iter().rposition(|&(_, first, _)| usize::from(first) <= slot).unwrap_or_default();
        merger.name(self.operators[fold], name)
    }
}

fn text_of(kernel: &DeviceKernel) -> Result<&Text> {
    kernel.build.text.as_deref().ok_or_else(|| error!(Build, "`{}` has no source", kernel.name))
}

impl Recipe {
    /// An item's place in its group, and the group's size. The general form slows a CPU by a third.
    fn item_and_count(&self) -> [&'static str; 2] {
        match self.folds_a_line {
            true => ["get_local_id(0)", "get_local_size(0)"],
            false => ["syclone_local_linear_id()", "syclone_local_linear_range()"],
        }
    }
}

impl Operand {
    fn render(self, recipe: &Recipe) -> String {
        let space = |slot: u16| match recipe.slots[usize::from(slot)] {
            Slot::Bytes(Space::Constant) => "(constant void*)",
            Slot::Bytes(_) => "(global void*)",
            Slot::Local | Slot::FoldSlots => "(local void*)",
            _ => "",
        };
        match self {
            Self::Slot(slot) => format!("{}sy_{slot}", space(slot)),
            Self::Shifted(slot) => format!("{}(sy_{slot} + sy_{})", space(slot), slot + 1),
            Self::Own(slot) => format!("{}(sy_{slot} + {})", space(slot), recipe.item_and_count()[0]),
        }
    }
}

fn qualifier(space: Space) -> &'static str {
    match space {
        Space::ReadImage => "read_only ",
        Space::WriteImage => "write_only ",
        Space::ReadWriteImage => "read_write ",
        _ => "",
    }
}
