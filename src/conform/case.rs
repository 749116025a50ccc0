//! A conformance case, and what cases share.

use std::collections::HashMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Aspect, Error, ErrorKind, Program, Queue};

/// One check of one device.
#[derive(Clone)]
pub struct Case {
    /// After the Khronos SYCL conformance suite, such as `accessor`.
    pub category: &'static str,
    /// Unique within the category.
    pub name: String,
    run: Arc<dyn Fn(&Queue) -> Outcome + Send + Sync>,
}

/// How a case ended.
pub type Outcome<T = ()> = Result<T, Verdict>;

/// Why a case did not pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// The device lacks what the case is about.
    Skipped(String),
    /// What was expected, and what came.
    Failed(String),
}

impl From<Error> for Verdict {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Case {
    pub(super) fn new(
        category: &'static str,
        name: impl Into<String>,
        run: impl Fn(&Queue) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self { category, name: name.into(), run: Arc::new(run) }
    }

    /// `category::name`, which filters match.
    pub fn id(&self) -> String {
        format!("{}::{}", self.category, self.name)
    }

    /// Runs it on a new queue of its own. A panic fails it, as does an error that it left on the queue.
    ///
    /// Run one case at a time: some count the bytes that a device moves.
    pub fn run(&self, device: crate::Device) -> Outcome {
        let queue = Queue::on(device)?;
        catch_unwind(AssertUnwindSafe(|| (self.run)(&queue))).map_err(Error::from_panic)??;
        Ok(queue.wait()?)
    }
}

/// Skips the case on a device without the aspect.
pub fn require(queue: &Queue, aspect: Aspect) -> Outcome {
    queue.device().has(aspect).then_some(()).ok_or_else(|| Verdict::Skipped(format!("the device lacks {aspect:?}")))
}

/// One program for each source text, so that cases share builds.
pub fn program(source: &str) -> Outcome<Program> {
    static PROGRAMS: LazyLock<Mutex<HashMap<String, Program>>> = LazyLock::new(Mutex::default);
    let mut programs = PROGRAMS.lock();
    if !programs.contains_key(source) {
        programs.insert(source.to_owned(), Program::new(source)?);
    }
    Ok(programs[source].clone())
}

pub fn expect_eq<T: PartialEq + Debug>(what: &str, expected: T, actual: T) -> Outcome {
    (expected == actual)
        .then_some(())
        .ok_or_else(|| Verdict::Failed(format!("{what}: expected {expected:?}, got {actual:?}")))
}

/// Compares element by element, and shows the first that differs.
pub fn expect_all<T: PartialEq + Debug>(what: &str, expected: &[T], actual: &[T]) -> Outcome {
    expect_eq(&format!("the length of {what}"), expected.len(), actual.len())?;
    let wrong: Vec<usize> = (0..expected.len()).filter(|&index| expected[index] != actual[index]).collect();
    let show = |&index: &usize| {
        expect_eq(&format!("{what}[{index}], the first of {} wrong", wrong.len()), &expected[index], &actual[index])
    };
    wrong.first().map_or(Ok(()), show)
}

/// Expects an error of this kind whose text has all these words.
pub fn expect_error<T>(result: crate::Result<T>, kind: ErrorKind, words: &[&str]) -> Outcome {
    let actual = match result {
        Err(error) if error.kind() == kind && words.iter().all(|word| error.to_string().contains(word)) => {
            return Ok(());
        }
        Err(error) => format!("{:?}: {error}", error.kind()),
        Ok(_) => "no error".into(),
    };
    Err(Verdict::Failed(format!("expected an error of kind {kind:?} with {words:?}, got {actual}")))
}
