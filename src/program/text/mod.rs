//! OpenCL C as one self-contained text. With its includes inlined, the text alone decides what is built,
//! so it can be hashed, surveyed and merged with others.

mod habits;
mod include;
mod lexer;
mod library;
mod linkage;
mod merge;
mod prune;

use std::sync::OnceLock;

pub use habits::Habits;
use habits::Survey;
pub use include::{File, Includes};
pub use lexer::ends_at_its_line;
use library::Library;
pub use merge::Merger;

pub struct Text {
    /// The device library's headers, which come first, and once.
    library: Library,
    body: String,
    /// Where the defines end that the body starts with.
    defines_end: usize,
    pub options: String,
    survey: OnceLock<Survey>,
}

impl Text {
    fn new(library: Library, body: String, options: String) -> Self {
        Self { library, body, defines_end: 0, options, survey: OnceLock::new() }
    }

    /// The text with these lines after its earlier defines.
    pub fn with_defines(&self, lines: &str) -> Self {
        let (earlier, rest) = self.body.split_at(self.defines_end);
        let text = Self::new(self.library, [earlier, lines, rest].concat(), self.options.clone());
        Self { defines_end: earlier.len() + lines.len(), ..text }
    }

    /// What the compiler gets.
    pub fn full(&self) -> String {
        self.library.text() + &self.body
    }

    /// The same for a compiler that loses a kernel's `local` variables in `static` functions.
    pub fn full_and_external(&self) -> String {
        if self.survey().declares_local() { linkage::without_static_functions(&self.full()) } else { self.full() }
    }

    pub fn habits(&self, kernel: &str) -> Habits {
        self.survey().of(kernel)
    }

    /// Whether each would compute the same bits in one program with the other.
    pub fn rounds_like(&self, other: &Self) -> bool {
        let has_pragmas = self.survey().has_float_pragmas || other.survey().has_float_pragmas;
        self.options == other.options && (!has_pragmas || self.body == other.body)
    }

    fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| Survey::new(&self.body))
    }
}
