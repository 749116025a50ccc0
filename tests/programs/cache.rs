//! The disk cache of built programs. Each run is a process of its own.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::thread;

use super::*;

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// The file of the one entry. A rebuilt entry is a new file.
fn only_entry(cache: &Path) -> (PathBuf, fs::Metadata) {
    let [entry] = <[PathBuf; 1]>::try_from(entries(cache)).unwrap();
    let metadata = fs::metadata(&entry).unwrap();
    (entry, metadata)
}

/// Builds and runs a program whose signature only the compiler could resolve.
fn use_a_program() {
    let source = "typedef int number; kernel void k(global number* x) { *x = 7; }";
    let program = Program::new(source).unwrap();
    assert_eq!(stored::<i32>(&program, 1).unwrap(), [7]);
    assert_eq!(stored::<f32>(&program, 1).unwrap_err().kind(), ErrorKind::Argument);
}

/// Runs `body` in the child, and `then` in the parent once that has succeeded.
fn run_then(child: Child, body: impl FnOnce(), then: impl FnOnce()) {
    child.run_and(body, |output| {
        assert!(output.status.success(), "{}", output.status);
        then();
    });
}

#[test]
fn an_entry_is_private_serves_again_moves_and_is_rebuilt_if_damaged() {
    let folder = Folder::new();
    let (first, moved) = (folder.join("new/cache"), folder.join("moved"));
    let run = |cache: &Path, then: &mut dyn FnMut()| {
        run_then(folder.child().env("SYCLONE_CACHE", cache), use_a_program, then)
    };
    let mut inode = 0;
    run(&first, &mut || {
        let (_, entry) = only_entry(&first);
        assert_eq!([fs::metadata(&first).unwrap().mode() & 0o077, entry.mode() & 0o077], [0, 0]);
        inode = entry.ino();
        fs::rename(&first, &moved).unwrap();
    });
    let mut damaged = Vec::new();
    run(&moved, &mut || {
        let (path, entry) = only_entry(&moved);
        assert_eq!(entry.ino(), inode);
        damaged = fs::read(&path).unwrap();
        damaged.truncate(damaged.len() - 100);
        fs::write(path, &damaged).unwrap();
    });
    run(&moved, &mut || assert!(!fs::read(only_entry(&moved).0).unwrap().eq(&damaged)));
}

#[test]
fn eight_processes_fill_one_empty_cache() {
    let (folder, test) = (Folder::new(), thread::current().name().unwrap().to_owned());
    let run = || folder.child().env("SYCLONE_CACHE", folder.join("cache")).run(use_a_program);
    if common::in_child() {
        return run();
    }
    thread::scope(|threads| {
        // A child finds its test by the name of the thread that starts it.
        (0..8).for_each(|_| drop(thread::Builder::new().name(test.clone()).spawn_scoped(threads, run).unwrap()));
    });
    only_entry(&folder.join("cache"));
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let folder = Folder::new();
    let cache = folder.join("cache");
    let child = |cache: &Path| folder.child().env("SYCLONE_CACHE", cache);
    // Permissions don't stop root, so a file stands where the folder should be, then a folder for the entry.
    child(&folder.write("file", "").join("cache")).run(use_a_program);
    run_then(child(&cache), use_a_program, || {
        let (entry, _) = only_entry(&cache);
        fs::remove_file(&entry).and_then(|()| fs::create_dir(&entry)).unwrap();
    });
    run_then(child(&cache), use_a_program, || assert!(only_entry(&cache).1.is_dir()));
}

#[test]
fn a_folder_that_others_can_write_is_not_used() {
    let folder = Folder::new();
    fs::set_permissions(&folder.path, fs::Permissions::from_mode(0o777)).unwrap();
    let child = folder.child().env("SYCLONE_CACHE", &folder.path);
    run_then(child, use_a_program, || assert!(entries(&folder.path).is_empty()));
}

#[test]
#[cfg(target_os = "linux")]
fn it_is_in_the_users_cache_folder_unless_it_is_off() {
    let folder = Folder::new();
    let (home, cache) = (folder.join("home"), folder.join("home/syclone"));
    // PoCL keeps its own cache there too, and can't have spaces in the path.
    let pocl = env::temp_dir().join("syclone-test-pocl");
    let child = || folder.child().env("XDG_CACHE_HOME", &home).env("POCL_CACHE_DIR", &pocl);
    run_then(child().env("SYCLONE_CACHE", "off"), use_a_program, || {
        assert!(!cache.exists() && !Path::new("off").exists())
    });
    run_then(child().env_remove("SYCLONE_CACHE"), use_a_program, || drop(only_entry(&cache)));
}

#[test]
fn a_changed_header_define_or_option_gives_the_new_value() {
    let folder = Folder::new();
    let value_with = |header: &str, options: &str| {
        folder.write("value.h", header);
        value_of(Source::file(folder.write("main.cl", format!("#include \"value.h\"\n{STORE_VALUE}"))).option(options))
    };
    let child = || folder.child().env("SYCLONE_CACHE", folder.join("cache"));
    child().run(|| assert_eq!(["#define VALUE 1", "#define VALUE 2"].map(|header| value_with(header, "")), [1, 2]));
    child().run(|| {
        let options = ["-DBASE=4 -cl-std=CL1.2", "-DBASE=5 -cl-std=CL1.2", "-DBASE=5 -cl-std=CL1.1"];
        let values = options.map(|options| value_with("#define VALUE BASE + __OPENCL_C_VERSION__", options));
        assert_eq!(values, [124, 125, 115]);
    });
}
