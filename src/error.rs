//! The one error type: a sentence for the user, and whose fault it was.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The request itself is wrong, whatever the files and devices.
    Usage(String),
    Failed(String),
    /// `name` is the file's, or says which of its pages. `cause` is a clause.
    CannotRead {
        name: String,
        cause: String,
    },
    CannotWrite {
        name: String,
        cause: String,
    },
    /// An output's name is taken, and replacing was not allowed.
    AlreadyExists(PathBuf),
    /// No device did the work. The text says why each did not.
    NoDevice(String),
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usage(sentence) | Self::Failed(sentence) | Self::NoDevice(sentence) => formatter.write_str(sentence),
            Self::CannotRead { name, cause } => write!(formatter, "Cannot read {name}: {cause}."),
            Self::CannotWrite { name, cause } => write!(formatter, "Cannot write {name}: {cause}."),
            Self::AlreadyExists(path) => {
                let mend = "choose another name, or use --overwrite";
                write!(formatter, "Cannot write {}: it already exists; {mend}.", path.display())
            }
            Self::Cancelled => formatter.write_str("Cancelled."),
        }
    }
}

impl std::error::Error for Error {}

/// A file as a message names it, without its folders.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// A number of bytes as a person would say it.
pub fn describe_bytes(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let unit = ["bytes", "KiB", "MiB", "GiB", "TiB"][power as usize];
    format!("{:.*} {unit}", usize::from(power > 0), bytes as f64 / 1024f64.powi(power as i32))
}
