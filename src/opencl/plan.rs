//! Work for a device, as plain data.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::picture::MemoryHandle;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub source: String,
    pub options: String,
    /// SPIR-V, in place of the source.
    #[serde(with = "serde_bytes")]
    pub module: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    pub buffers: Vec<Buffer>,
    pub launches: Vec<Launch>,
    /// Returned in the `Outcome`.
    pub readbacks: Vec<Readback>,
    /// The least size of the pinned buffer that uploads and downloads pass through.
    pub staging_bytes: usize,
    /// The most that the worker may hold, counting the buffers it keeps from earlier plans.
    pub memory_limit: usize,
    /// The kernels may write anywhere, so no shared memory is mapped while they run. What they print is flushed.
    pub is_untrusted: bool,
    /// Its kernels may run while the plan before it is downloaded, and the plan after it is uploaded.
    pub overlaps: bool,
}

impl Plan {
    pub fn add_buffer(&mut self, buffer: Buffer) -> usize {
        self.buffers.push(buffer);
        self.buffers.len() - 1
    }

    pub fn bytes(&self) -> usize {
        self.buffers.iter().map(Buffer::bytes).sum::<usize>() + self.staging_bytes + self.early_readback_bytes()
    }

    pub(super) fn early_readback_bytes(&self) -> usize {
        self.readbacks
            .iter()
            .filter(|readback| readback.before_launch.is_some())
            .map(|readback| readback.rows.bytes())
            .sum()
    }
}

/// Equally spaced runs of bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rows {
    pub offset: usize,
    pub pitch: usize,
    pub length: usize,
    pub count: usize,
}

impl Rows {
    pub fn bytes(self) -> usize {
        self.length * self.count
    }

    pub fn extent(self) -> Range<usize> {
        self.offset..self.offset + (self.count - 1) * self.pitch + self.length
    }
}

#[derive(Serialize, Deserialize)]
pub enum Buffer {
    Scratch {
        bytes: usize,
    },
    Table(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Shared memory that the device uses where it lies.
    InPlace {
        memory: MemoryHandle,
        bytes: Range<usize>,
        written: bool,
    },
    /// Rows of shared memory, `pitch` bytes apart on the device.
    Staged {
        memory: MemoryHandle,
        rows: Rows,
        /// The rows repeat at each of these offsets, which ascend.
        page_offsets: Vec<usize>,
        pitch: usize,
        uploaded: bool,
        downloaded: bool,
    },
    /// These bytes of an earlier buffer. They start on a page.
    Part {
        of: usize,
        bytes: Range<usize>,
    },
    Image(Image),
}

/// An `image2d_t` that starts as a copy of pixels in an earlier buffer.
#[derive(Serialize, Deserialize)]
pub struct Image {
    pub of: usize,
    /// Where its pixels start in that buffer, in bytes.
    pub offset: usize,
    pub width: usize,
    pub height: usize,
    pub channel: Channel,
    /// It is copied back after the launches.
    pub written: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Channel {
    U8,
    U16,
    I16,
    F32,
}

impl Channel {
    fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::F32 => 4,
        }
    }
}

impl Buffer {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Scratch { bytes } => *bytes,
            Self::Table(bytes) => bytes.len(),
            Self::InPlace { bytes, .. } => bytes.len(),
            Self::Staged { rows, page_offsets, pitch, .. } => page_offsets.len() * rows.count * pitch,
            Self::Part { .. } => 0,
            Self::Image(image) => image.width * image.height * image.channel.bytes(),
        }
    }

    /// Whether it has memory of its own on the device, which a later plan can use.
    pub(super) fn is_reusable(&self) -> bool {
        !matches!(self, Self::InPlace { .. } | Self::Part { .. } | Self::Image(_))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    /// The key under which the program was built.
    pub program: String,
    pub kernel: String,
    pub arguments: Vec<Argument>,
    /// Along a row, down a page, and over the pages.
    pub groups: [usize; 3],
    /// With none, `groups` counts work-items and the driver groups them.
    pub group_size: Option<[usize; 2]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Argument {
    Buffer(usize),
    Local {
        bytes: usize,
    },
    Int(i32),
    Int2([i32; 2]),
    Int4([i32; 4]),
    Float(f32),
    Float4([f32; 4]),
    /// A number of any type, in the first `length` of these bytes.
    Scalar {
        bytes: [u8; 8],
        length: u8,
    },
    Sampler {
        is_linear: bool,
    },
}

impl Argument {
    pub fn scalar(value: &[u8]) -> Self {
        let mut bytes = [0; 8];
        bytes[..value.len()].copy_from_slice(value);
        Self::Scalar { bytes, length: value.len() as u8 }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Readback {
    pub buffer: usize,
    pub rows: Rows,
    /// The launch that overwrites it, if any does.
    pub before_launch: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub readbacks: Vec<serde_bytes::ByteBuf>,
    pub upload: Duration,
    /// From the start of the first launch to the end of the last.
    pub kernel: Duration,
    /// What each launch took, where the device's clock can be trusted.
    pub launches: Vec<Duration>,
    pub download: Duration,
}
