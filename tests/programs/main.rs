//! Programs from source to cache, and the tools that look inside a run.

#[path = "../common/mod.rs"]
mod common;

mod cache;
mod check;
mod defines;
mod files;
mod helpers;
mod includes;
mod trace;

use std::path::{Path, PathBuf};
use std::{env, fs};

use common::Child;
use syclone::prelude::*;
use syclone::{Arguments, ErrorKind, LaunchRange, Pod, Result};
use tempfile::TempDir;

const STORE_VALUE: &str = "kernel void k(global int* x) { *x = VALUE; }";

fn launch<const D: usize>(
    queue: &Queue,
    range: impl LaunchRange<D>,
    kernel: &Kernel,
    arguments: impl Arguments,
) -> Result<Event> {
    // SAFETY: the kernels keep their promises, except under SYCLONE_CHECK, which runs them on guarded copies.
    unsafe { queue.parallel_for(range, kernel, arguments) }
}

/// What one item of the program's kernel `k` stores.
fn stored<T: Pod>(program: &Program, len: usize) -> Result<Vec<T>> {
    let (_limit, x) = (common::time_limit(), Buffer::new(len)?);
    launch(&Queue::new()?, 1, &program.kernel("k")?, x.write())?;
    x.to_vec()
}

#[track_caller]
fn value_of(source: impl Into<Source>) -> i32 {
    stored(&Program::new(source).unwrap(), 1).unwrap()[0]
}

/// Demands a build error with all these words.
#[track_caller]
fn assert_refused(source: impl Into<Source>, words: &[&str]) {
    let error = Queue::new().unwrap().build(source).unwrap_err();
    assert!(error.kind() == ErrorKind::Build && words.iter().all(|word| error.to_string().contains(word)), "{error}");
}

/// A temporary folder that a test shares with its child processes.
struct Folder {
    path: PathBuf,
    _owned: Option<TempDir>,
}

impl Folder {
    const VARIABLE: &str = "SYCLONE_TEST_FOLDER";

    fn new() -> Self {
        match env::var_os(Self::VARIABLE) {
            Some(path) => Self { path: path.into(), _owned: None },
            None => {
                let owned = tempfile::Builder::new().prefix("my kernels é ").tempdir().unwrap();
                Self { path: owned.path().into(), _owned: Some(owned) }
            }
        }
    }

    fn child(&self) -> Child {
        Child::new().env(Self::VARIABLE, &self.path)
    }

    fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }
}
