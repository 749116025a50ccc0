//! Built programs on disk. The cache is disposable: whatever goes wrong with it, the program is built anew.
//!
//! An entry is named after a hash of all that affects it. It holds a checksum of the rest, one line of JSON
//! with the signatures, and the driver's binary. It appears whole, by a rename.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::signature::Signature;
use crate::Device;

const MOST_BYTES: u64 = 512 << 20;
const MOST_ENTRIES: usize = 4096;
const EXTENSION: &str = "program";
/// Part of the key. Change it with the entry's layout.
const FORMAT: &str = concat!("1 ", env!("CARGO_PKG_VERSION"));

pub struct Cache {
    folder: PathBuf,
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub signatures: Vec<Signature>,
    pub log: String,
    #[serde(skip)]
    pub binary: Vec<u8>,
}

impl Cache {
    /// The place for this program, unless the cache is off or its folder can't be trusted.
    pub fn open(source: &str, options: &str, device: Device) -> Option<Self> {
        let folder = match std::env::var_os("SYCLONE_CACHE").filter(|value| !value.is_empty()) {
            Some(value) if value == "off" || value == "0" => return None,
            Some(folder) => folder.into(),
            None => dirs::cache_dir()?.join("syclone"),
        };
        make_private(&folder)
            .inspect_err(|error| tracing::warn!(%error, ?folder, "the program cache is not used"))
            .ok()?;
        let (info, platform) = (device.info(), device.platform().info());
        let mut hasher = blake3::Hasher::new();
        let identity = [FORMAT, &platform.name, &platform.version, &info.name, &info.version, &info.driver_version];
        for part in identity.into_iter().chain([&info.extensions.join(" "), options, source]) {
            hasher.update(&part.len().to_le_bytes()).update(part.as_bytes());
        }
        Some(Self { path: folder.join(hasher.finalize().to_hex().as_str()).with_extension(EXTENSION), folder })
    }

    pub fn load(&self) -> Option<Entry> {
        let bytes = fs::read(&self.path).ok()?;
        let (_, rest) = bytes.split_first_chunk().filter(|(checksum, rest)| blake3::hash(rest) == **checksum)?;
        let (header, binary) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
        // Pruning goes by this time.
        drop(fs::File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now())));
        Some(Entry { binary: binary.to_vec(), ..serde_json::from_slice(header).ok()? })
    }

    pub fn store(&self, entry: &Entry) {
        let write = || {
            let contents = [serde_json::to_vec(entry)?.as_slice(), b"\n", &entry.binary].concat();
            let mut file = tempfile::Builder::new().suffix(".partial").tempfile_in(&self.folder)?;
            file.write_all(blake3::hash(&contents).as_bytes())?;
            file.write_all(&contents)?;
            file.persist(&self.path)?;
            prune(&self.folder, MOST_BYTES)
        };
        write().unwrap_or_else(|error: io::Error| tracing::warn!(%error, "a program was not cached"));
    }
}

/// Removes the entries that were used longest ago, and what crashed writers left. Other files stay.
fn prune(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)?.flatten() {
        let (path, Ok(metadata)) = (file.path(), file.metadata()) else { continue };
        let (stem, age) = (path.file_stem().unwrap_or_default(), metadata.modified()?.elapsed().unwrap_or_default());
        match path.extension().and_then(|extension| extension.to_str()) {
            Some(EXTENSION) if stem.len() == 64 => entries.push((age, metadata.len(), path)),
            Some("partial") if stem.to_string_lossy().starts_with(".tmp") && age > Duration::from_hours(1) => {
                drop(fs::remove_file(path))
            }
            _ => {}
        }
    }
    entries.sort();
    let mut total = 0;
    for (index, (_, bytes, path)) in entries.into_iter().enumerate() {
        total += bytes;
        if total > most_bytes || index >= MOST_ENTRIES {
            drop(fs::remove_file(path));
        }
    }
    Ok(())
}

/// Binaries are code, so a folder that others can write to is not used.
#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    // SAFETY: the call has no preconditions.
    let is_private = metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0;
    is_private.then_some(()).ok_or_else(|| io::Error::other("others can write to its folder"))
}

#[cfg(not(unix))]
fn make_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_keeps_the_newest_entries_and_foreign_files() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "b", "c"].map(|letter| folder.path().join(letter.repeat(64)).with_extension(EXTENSION));
        let foreign = folder.path().join("notes.program");
        for (hours, path) in paths.iter().chain([&foreign]).enumerate() {
            fs::write(path, [0; 100]).unwrap();
            fs::File::open(path)
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(3600 * hours as u64))
                .unwrap();
        }
        prune(folder.path(), 250).unwrap();
        assert_eq!(paths.map(|path| path.exists()), [true, true, false]);
        assert!(foreign.exists());
    }
}
