//! What a driver says of a program that it has built.

use opencl3::device::Device;
use opencl3::kernel::Kernel;
use serde::{Deserialize, Serialize};

use crate::error::describe_bytes;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelLimits {
    pub name: String,
    /// It can be below the device's limit. It is 0 if the driver does not say.
    pub largest_group: usize,
    /// From `reqd_work_group_size`.
    pub required_group: Option<[usize; 3]>,
    pub preferred_multiple: usize,
    pub local_bytes: u64,
    pub private_bytes: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KernelFacts {
    pub kernels: Vec<KernelLimits>,
    pub binary: Vec<u8>,
}

impl KernelLimits {
    pub(super) fn query(name: &str, kernel: &Kernel, device: Device) -> Self {
        let required = kernel.get_compile_work_group_size(device.id()).unwrap_or_default();
        Self {
            name: name.into(),
            largest_group: kernel.get_work_group_size(device.id()).unwrap_or_default(),
            required_group: required.first_chunk().copied().filter(|sides| !sides.contains(&0)),
            preferred_multiple: kernel.get_work_group_size_multiple(device.id()).unwrap_or_default(),
            local_bytes: kernel.get_local_mem_size(device.id()).unwrap_or_default(),
            private_bytes: kernel.get_private_mem_size(device.id()).unwrap_or_default(),
        }
    }

    pub fn allows(&self, work_items: usize) -> bool {
        self.largest_group == 0 || work_items <= self.largest_group
    }

    pub fn details(&self) -> [(&'static str, String); 3] {
        let mut group = format!("at most {}, best in multiples of {}", self.largest_group, self.preferred_multiple);
        if let Some([width, height, depth]) = self.required_group {
            group = format!("requires {width} x {height} x {depth}; {group}");
        }
        [
            ("Work-group", group),
            ("Local memory", describe_bytes(self.local_bytes)),
            ("Private memory", describe_bytes(self.private_bytes)),
        ]
    }
}

impl KernelFacts {
    pub fn of(&self, kernel: &str) -> Option<&KernelLimits> {
        self.kernels.iter().find(|limits| limits.name == kernel)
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

    /// Names and values: the limits of each kernel, and then the binary.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let mut details = Vec::new();
        for limits in &self.kernels {
            details.push(("Kernel", limits.name.clone()));
            details.extend(limits.details());
        }
        details.push(("Binary", format!("{}, {}", self.binary_kind(), describe_bytes(self.binary.len() as u64))));
        details
    }
}
