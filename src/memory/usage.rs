//! What one command does with one part of a storage.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Region, Storage};

pub type Uses = SmallVec<Use, 4>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Read,
    /// Keeps what it doesn't overwrite.
    Write,
    ReadWrite,
    DiscardWrite,
}

impl Mode {
    pub fn writes(self) -> bool {
        self != Self::Read
    }

    pub fn needs_contents(self) -> bool {
        self != Self::DiscardWrite
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::ReadWrite => "read_write",
            Self::DiscardWrite => "discard_write",
        }
    }
}

/// Where the command needs the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// Wherever the device reaches it fastest.
    Device,
    /// In host memory that the device reaches in place.
    InPlace,
    /// In host memory, for the host itself or for one end of a copy.
    Host,
    /// In an OpenCL buffer object.
    Object,
    Image,
    /// Nowhere: the use only orders the command.
    Nowhere,
}

#[derive(Clone)]
pub struct Use {
    pub storage: Arc<Storage>,
    /// The bytes that the command touches.
    pub region: Region,
    /// The bytes that it can address. A kernel's pointer is to the first of them.
    pub window: Range<usize>,
    pub mode: Mode,
    pub placement: Placement,
    /// What the memory's address must be a multiple of: a power of two.
    pub alignment: u8,
    /// The window must begin a memory object, because the kernel can't be given an offset.
    pub staged: bool,
    /// The kernel reaches it through a stored address.
    pub indirect: bool,
}

impl Use {
    #[inline]
    pub fn new(storage: Arc<Storage>, region: Region, mode: Mode, placement: Placement) -> Self {
        Self { storage, window: region.hull(), region, mode, placement, alignment: 16, staged: false, indirect: false }
    }

    #[inline]
    pub fn shares_storage(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// Whether the two touch the same bytes and one writes.
    pub fn conflicts(&self, other: &Self) -> bool {
        self.shares_storage(other) && (self.mode.writes() || other.mode.writes()) && self.region.overlaps(&other.region)
    }

    /// Whether the command needs memory for it.
    #[inline]
    pub fn needs_memory(&self) -> bool {
        self.placement != Placement::Nowhere && !self.window.is_empty()
    }

    /// Gives two uses of one storage in one command the stricter of their demands.
    pub fn agree_with(&mut self, other: &mut Self) {
        self.alignment = self.alignment.max(other.alignment);
        other.alignment = self.alignment;
        match (self.placement, other.placement) {
            (Placement::Device, stricter @ (Placement::InPlace | Placement::Object)) => self.placement = stricter,
            (stricter @ (Placement::InPlace | Placement::Object), Placement::Device) => other.placement = stricter,
            _ => {}
        }
    }

    /// Keeps the use's edges, for a command that turns out to touch nothing.
    pub fn order_only(&mut self) {
        self.keep_contents();
        (self.placement, self.indirect) = (Placement::Nowhere, false);
    }

    /// Withdraws a discard, for a command that won't write after all.
    pub fn keep_contents(&mut self) {
        if self.placement != Placement::Nowhere && self.mode == Mode::DiscardWrite {
            self.mode = Mode::Write;
        }
    }
}
