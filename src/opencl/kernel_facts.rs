//! What a driver says of a kernel that it has built.

use opencl3::device::Device;
use opencl3::kernel::Kernel;
use serde::{Deserialize, Serialize};

use crate::error::describe_bytes;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelFacts {
    pub largest_group: usize,
    pub preferred_multiple: usize,
    pub local_bytes: u64,
    pub private_bytes: u64,
    #[serde(with = "serde_bytes")]
    pub binary: Vec<u8>,
}

impl KernelFacts {
    pub(super) fn query(kernel: &Kernel, device: Device, binary: Vec<u8>) -> Self {
        Self {
            largest_group: kernel.get_work_group_size(device.id()).unwrap_or_default(),
            preferred_multiple: kernel.get_work_group_size_multiple(device.id()).unwrap_or_default(),
            local_bytes: kernel.get_local_mem_size(device.id()).unwrap_or_default(),
            private_bytes: kernel.get_private_mem_size(device.id()).unwrap_or_default(),
            binary,
        }
    }

    pub fn binary_text(&self) -> Option<&str> {
        let text = std::str::from_utf8(&self.binary).ok()?.trim_end_matches('\0');
        (!text.is_empty() && !text.contains('\0')).then_some(text)
    }

    pub fn binary_kind(&self) -> &'static str {
        match &self.binary[..] {
            [] => "not given",
            [0x7f, b'E', b'L', b'F', ..] => "ELF",
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => "LLVM bitcode",
            [0x03, 0x02, 0x23, 0x07, ..] => "SPIR-V",
            [b'p', b'o', b'c', b'l', b'b', b'i', b'n', ..] => "PoCL archive",
            _ => match self.binary_text() {
                Some(text) if text.contains(".target sm_") => "PTX",
                Some(_) => "text",
                None => "the driver's own",
            },
        }
    }

    pub fn details(&self) -> [(&'static str, String); 4] {
        [
            ("Work-group", format!("at most {}, best in multiples of {}", self.largest_group, self.preferred_multiple)),
            ("Local memory", describe_bytes(self.local_bytes)),
            ("Private memory", describe_bytes(self.private_bytes)),
            ("Binary", format!("{}, {}", self.binary_kind(), describe_bytes(self.binary.len() as u64))),
        ]
    }
}
