//! Built programs on disk, each with its build log. The cache only saves time, so its errors are misses.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::opencl::{DeviceFacts, Program};

const MOST_BYTES: u64 = 128 << 20;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub log: String,
    /// Where it is empty, the program is left to the driver's own cache, and is built from source.
    #[serde(with = "serde_bytes")]
    pub binary: Vec<u8>,
}

/// Changes with anything that could change the binary.
pub fn program_key(facts: &DeviceFacts, program: &Program) -> String {
    let device = [&facts.name, &facts.vendor, &facts.device_version];
    let driver = [&facts.platform, &facts.platform_version, &facts.driver_version];
    let everything = postcard::to_stdvec(&(device, driver, program)).expect("strings can be serialised");
    format!("{:x}", Sha256::digest(everything))
}

pub struct ProgramCache {
    pub folder: PathBuf,
}

impl ProgramCache {
    /// The checksum covers the key, so that an entry under another's name is refused like a damaged one.
    fn checksum(key: &str, contents: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(key).chain_update(contents).finalize().into()
    }

    /// The entry may still turn out to be damaged.
    pub fn has(&self, key: &str) -> bool {
        self.folder.join(key).exists()
    }

    pub fn load(&self, key: &str) -> Option<Entry> {
        let path = self.folder.join(key);
        let bytes = fs::read(&path).ok()?;
        let (checksum, contents) = bytes.split_first_chunk()?;
        // Windows changes the time only of a file that is open for writing.
        File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        (*checksum == Self::checksum(key, contents)).then(|| postcard::from_bytes(contents).ok())?
    }

    pub fn store(&self, key: &str, entry: &Entry) -> io::Result<()> {
        let contents = postcard::to_stdvec(entry).map_err(io::Error::other)?;
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&[&Self::checksum(key, &contents)[..], &contents].concat())?;
        file.persist(self.folder.join(key))?;
        self.drop_least_recently_used()
    }

    pub fn remove(&self, key: &str) {
        fs::remove_file(self.folder.join(key)).ok();
    }

    fn drop_least_recently_used(&self) -> io::Result<()> {
        let entries = fs::read_dir(&self.folder)?.flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
        files.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
        let mut total = 0;
        for (metadata, path) in files {
            total += metadata.len();
            if total > MOST_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
