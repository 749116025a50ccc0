//! Running a launch on copies of its arguments, with guard bytes on both sides.

use std::ops::Range;

use crate::driver::{Address, Enqueue, Grid, Location, Memory, Object, Queue};
use crate::memory::{Binding, Block, HostMemory, Placement};
use crate::schedule::{Arg, Command, Launch, set_arguments};
use crate::{Device, Result};

const GUARD: usize = 4096;

pub struct Sandbox<'a> {
    pub launch: &'a Launch,
    pub command: &'a Command,
    pub copies: Vec<Copy>,
    bindings: &'a [Binding<'a>],
    device: Device,
    queue: &'a Queue,
}

/// The memory for uses whose windows overlap.
pub struct Copy {
    pub uses: Vec<usize>,
    /// The bytes of the storage that they can address.
    window: Range<usize>,
    /// The guard bytes in front.
    lead: usize,
    contents: Vec<u8>,
}

impl Copy {
    /// Where a byte of the storage is in the copy.
    pub fn position(&self, byte: usize) -> usize {
        byte - self.window.start + self.lead
    }

    /// The bytes of the storage that differ; those before its start are negative.
    pub fn changes<'b>(&self, before: &'b [u8], after: &'b [u8]) -> impl Iterator<Item = isize> + use<'b> {
        let shift = self.window.start as isize - self.lead as isize;
        before.iter().zip(after).enumerate().filter(|(_, (a, b))| a != b).map(move |(at, _)| at as isize + shift)
    }

    pub fn may_write(&self, command: &Command, at: isize) -> bool {
        let covers = |index: &usize| {
            command.uses[*index].mode.writes()
                && usize::try_from(at).is_ok_and(|at| command.uses[*index].region.has_byte(at))
        };
        self.uses.iter().any(covers)
    }
}

impl<'a> Sandbox<'a> {
    pub fn new(
        launch: &'a Launch,
        command: &'a Command,
        bindings: &'a [Binding<'a>],
        device: Device,
        queue: &'a Queue,
    ) -> Result<Self> {
        let (uses, alignment) = (&command.uses, device.info().base_alignment);
        // Stored addresses lead to the real memory, so a kernel that follows them gets that for its USM.
        let has_addresses = uses.iter().any(|used| used.indirect);
        let is_copied = |&index: &usize| {
            uses[index].needs_memory()
                && uses[index].placement != Placement::Image
                && !(has_addresses && uses[index].storage.home.is_some())
        };
        let mut indices: Vec<usize> =
            launch.args.iter().filter_map(|arg| Some(arg.pointee()?.0)).filter(is_copied).collect();
        indices.sort_by_key(|&index| (uses[index].storage.id, uses[index].window.start, index));
        indices.dedup();
        let mut copies: Vec<Copy> = Vec::new();
        for index in indices {
            let window = uses[index].window.clone();
            match copies
                .last_mut()
                .filter(|copy| uses[copy.uses[0]].shares_storage(&uses[index]) && window.start < copy.window.end)
            {
                Some(copy) => (copy.window.end, _) = (copy.window.end.max(window.end), copy.uses.push(index)),
                None => copies.push(Copy {
                    uses: vec![index],
                    window,
                    lead: GUARD.next_multiple_of(alignment),
                    contents: Vec::new(),
                }),
            }
        }
        // A memory object gives a plain pointer only at aligned offsets.
        copies.retain_mut(|copy| {
            let is_plain = |index: &&usize| {
                launch.args.iter().any(|arg| matches!(arg, Arg::Memory { index: known, .. } if known == *index))
            };
            let skews: Vec<usize> = copy
                .uses
                .iter()
                .filter(is_plain)
                .map(|&index| (uses[index].window.start - copy.window.start) % alignment)
                .collect();
            copy.lead += skews.first().map_or(copy.window.start % alignment, |skew| (alignment - skew) % alignment);
            device.capabilities().takes_host_pointers || skews.array_windows().all(|[a, b]| a == b)
        });
        let mut sandbox = Self { launch, command, copies: Vec::new(), bindings, device, queue };
        for mut copy in copies {
            let mut contents = vec![0; copy.lead + copy.window.len() + GUARD];
            sandbox.exchange(&copy, contents.as_mut_ptr(), false)?;
            copy.contents = contents;
            sandbox.copies.push(copy);
        }
        Ok(sandbox)
    }

    /// Whether the kernel may write memory that is not copied, so that it can run only once.
    pub fn has_outside_effects(&self) -> bool {
        let is_copied = |index: usize| self.copies.iter().any(|copy| copy.uses.contains(&index));
        let is_reached = |index: usize| {
            self.command.uses[index].indirect
                || self.launch.args.iter().any(|arg| arg.pointee().is_some_and(|(known, _)| known == index))
        };
        self.command
            .uses
            .iter()
            .enumerate()
            .any(|(index, used)| used.mode.writes() && used.needs_memory() && is_reached(index) && !is_copied(index))
    }

    /// The name of the argument that takes a use, and the size of its elements.
    pub fn argument(&self, index: usize) -> (String, usize) {
        let position = self
            .launch
            .args
            .iter()
            .position(|arg| arg.pointee().is_some_and(|(known, _)| known == index))
            .unwrap_or_default();
        match self.launch.kernel.parameters.as_ref().map(|parameters| &parameters[position]) {
            Some(parameter) => (parameter.name.clone(), parameter.element.map_or(1, |element| element.size)),
            None => (position.to_string(), 1),
        }
    }

    /// Each copy's bytes before the launch, with `guard` wherever no accessor reaches.
    pub fn contents(&self, guard: u8) -> Vec<Vec<u8>> {
        let fill = |copy: &Copy| {
            let mut bytes = vec![guard; copy.contents.len()];
            for run in copy.uses.iter().flat_map(|&index| self.command.uses[index].region.runs()) {
                let range = copy.position(run.start)..copy.position(run.end);
                bytes[range.clone()].copy_from_slice(&copy.contents[range]);
            }
            bytes
        };
        self.copies.iter().map(fill).collect()
    }

    /// Runs the kernel over `grid` on copies that start with `contents`, and gives what they end with.
    pub fn run(&self, grid: &Grid, contents: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
        let blocks = contents.iter().map(|bytes| self.allocate(bytes.len())).collect::<Result<Vec<_>>>()?;
        let (mut bindings, mut results) = (self.bindings.to_vec(), contents.to_vec());
        for (copy, block) in self.copies.iter().zip(&blocks) {
            for &index in &copy.uses {
                let offset = copy.position(self.command.uses[index].window.start);
                let location = Location { address: block.memory.address(), offset, ..bindings[index].location };
                bindings[index] = Binding { block: Some(block), location, bytes: block.bytes - offset };
            }
        }
        let mut kernel = self.launch.kernel.new_instance()?;
        set_arguments(&mut kernel, self.launch, self.command, &bindings, self.queue.context)?;
        let ends: Vec<_> = blocks
            .iter()
            .zip(&mut results)
            .map(|(block, bytes)| {
                (
                    [Address::Pointer(bytes.as_mut_ptr() as usize), block.memory.address()].map(Location::at),
                    [1, 1, bytes.len()],
                )
            })
            .collect();
        // SAFETY: the promise behind the launch; the blocks and `results` outlive the queue's work.
        self.synchronously(|enqueue| unsafe {
            ends.iter().try_for_each(|&([host, block], extent)| enqueue.copy(host, block, extent))?;
            enqueue.launch(&kernel, grid)?;
            ends.iter().try_for_each(|&([host, block], extent)| enqueue.copy(block, host, extent))
        })?;
        Ok(results)
    }

    /// Writes a run's results to the real memory.
    pub fn store(&self, results: &[Vec<u8>]) -> Result<()> {
        self.copies
            .iter()
            .zip(results)
            .try_for_each(|(copy, bytes)| self.exchange(copy, bytes.as_ptr().cast_mut(), true))
    }

    /// Moves a copy's regions from the real memory to `host`, or the written ones back.
    fn exchange(&self, copy: &Copy, host: *mut u8, back: bool) -> Result<()> {
        self.synchronously(|enqueue| {
            copy.uses.iter().filter(|&&index| !back || self.command.uses[index].mode.writes()).try_for_each(|&index| {
                let (used, real) = (&self.command.uses[index], self.bindings[index].location);
                let real = Location { offset: real.offset + used.region.start - used.window.start, ..real };
                let near = Location {
                    address: Address::Pointer(host as usize),
                    offset: copy.position(used.region.start),
                    ..real
                };
                let (from, to) = if back { (near, real) } else { (real, near) };
                // SAFETY: both hold the region, and outlive the queue's work.
                unsafe { enqueue.copy(from, to, used.region.extent) }
            })
        })
    }

    fn synchronously(&self, calls: impl FnOnce(&mut Enqueue<'_>) -> Result<()>) -> Result<()> {
        calls(&mut Enqueue::new(self.queue, &[], false)).and(self.queue.drain())
    }

    fn allocate(&self, bytes: usize) -> Result<Block> {
        if self.device.capabilities().takes_host_pointers {
            let host = HostMemory::allocate(bytes, HostMemory::ALIGNMENT)?;
            return Ok(Block::new(Memory::Host(host.address()), bytes, Some(host.into()), None));
        }
        Ok(Block::new(Memory::Object(Object::new(self.queue.context, bytes)?), bytes, None, None))
    }
}
