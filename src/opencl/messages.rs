//! What a worker and its parent say to each other.

use std::fmt;
use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{DeviceFacts, KernelLimits, Outcome, Plan, Program};

/// Each request gets one reply, in order, after any number of `Reply::Progress`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    List,
    /// Opens the device at this place in the list.
    Open(usize),
    /// Builds the program from `binary` if there is one, to be launched under `key`.
    Build {
        key: String,
        program: Program,
        #[serde(with = "serde_bytes")]
        binary: Option<Vec<u8>>,
    },
    Binary {
        key: String,
    },
    /// Asks for the limits of each of a program's kernels.
    Limits {
        key: String,
    },
    Run(Plan),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// With the failure of each platform that could not list its own.
    Devices(Vec<DeviceFacts>, Vec<Failure>),
    Opened,
    Built {
        log: String,
        succeeded: bool,
    },
    Binary(#[serde(with = "serde_bytes")] Vec<u8>),
    Limits(Vec<KernelLimits>),
    Ran(Outcome),
    /// With the share of a plan's launches that have finished.
    Progress(f32),
    Failed(Failure),
}

/// Why a device did not do the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Version,
    Capability,
    Build,
    Crash,
    Timeout,
    Memory,
    Error,
    WrongResult,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub reason: Reason,
    /// Completes a sentence that starts with the device's name.
    pub detail: String,
}

impl Failure {
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }

    /// For when this process could not get the memory or the file descriptors for something that a device needs.
    pub fn for_want_of(what: &str, cause: impl fmt::Display) -> Self {
        Self::new(Reason::Memory, format!("could not be given {what}. {}", cause.to_string().trim_end_matches('.')))
    }
}

pub fn write_message(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    pipe.write_all(&[&(bytes.len() as u64).to_le_bytes()[..], &bytes].concat())
}

pub fn read_message<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    pipe.read_exact(&mut length)?;
    // The length is not trusted with an allocation: a driver may have scribbled on the sender.
    let mut bytes = Vec::new();
    pipe.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
