//! Several commands as one, with each use that they have in common listed once.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::memory::{Mode, Placement, Region, Use};
use crate::schedule::{Command, Op, Work};

#[derive(Default)]
pub struct Joined {
    pub command: Command,
    pub ops: Vec<Op>,
    index: HashMap<(u64, Region, Range<usize>, Placement), usize>,
}

impl Joined {
    pub fn of<'a>(commands: impl IntoIterator<Item = &'a Command>) -> Self {
        let mut joined = Self::default();
        commands.into_iter().for_each(|command| joined.add(command));
        joined
    }

    pub fn add(&mut self, next: &Command) {
        let earlier = self.command.uses.len();
        let numbers: Vec<usize> = next.uses.iter().map(|used| self.add_use(used, earlier)).collect();
        self.ops.extend(next.ops().iter().cloned().map(|mut op| {
            op.renumber(|index| numbers[index]);
            op
        }));
        self.command.needs.extend(next.needs.iter().filter(|&event| *event != crate::Event::default()).cloned());
        for (cell, value) in &next.values {
            if !self.command.values.iter().any(|(known, _)| Arc::ptr_eq(known, cell)) {
                self.command.values.push((cell.clone(), value.clone()));
            }
        }
    }

    /// The uses from `earlier` on are those of the same command as `used`.
    fn add_use(&mut self, used: &Use, earlier: usize) -> usize {
        let uses = &mut self.command.uses;
        let index = *self
            .index
            .entry((used.storage.id, used.region, used.window.clone(), used.placement))
            .or_insert(uses.len());
        let Some(known) = uses.get_mut(index) else {
            uses.push(used.clone());
            return index;
        };
        let was_discarded_first = index < earlier && known.mode == Mode::DiscardWrite;
        if known.mode != used.mode && !was_discarded_first {
            known.mode = Mode::ReadWrite;
        }
        (known.alignment, known.indirect) = (known.alignment.max(used.alignment), known.indirect || used.indirect);
        index
    }

    pub fn into_command(self) -> Command {
        Command { work: Work::Device(self.ops.into()), ..self.command }
    }
}
