use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;

use super::names::familiar_name;
use crate::error::describe_bytes;
use crate::opencl::{DeviceFacts, Version};

#[cfg(windows)]
pub const CPU_DRIVER_ADVICE: &str = "No usable OpenCL CPU driver was found. It is far faster than builtin; \
    to get one, install Intel's CPU Runtime for OpenCL Applications.";
#[cfg(unix)]
pub const CPU_DRIVER_ADVICE: &str = "No usable OpenCL CPU driver was found. It is far faster than builtin; \
    to get one, run `sudo apt install pocl-opencl-icd` on Debian and Ubuntu, `sudo dnf install pocl` on Fedora, or \
    `sudo pacman -S pocl` on Arch.";

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Gpu,
    Cpu,
    Accelerator,
    Builtin,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Gpu => "GPU",
            Self::Cpu => "CPU",
            Self::Accelerator => "accelerator",
            Self::Builtin => "builtin",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Device {
    /// The driver's name and the device's place in its list, such as `pocl:0`.
    pub id: String,
    pub kind: Kind,
    pub facts: DeviceFacts,
    name: String,
    /// Pixels a second in a short measurement, which is made only where there are several GPUs to rank.
    pub speed: Option<u64>,
    /// Whether it has turned out to have no tensor cores that the networks can use.
    pub failed_tensor_probe: bool,
    pub(super) driver: String,
    pub(super) index: usize,
}

/// What is learnt of a device in use does not make it another.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.facts.name == other.facts.name
    }
}

impl Device {
    pub fn new(driver: &str, index: usize, facts: DeviceFacts) -> Self {
        // What claims to be a CPU as well as a GPU runs on the CPU.
        let kind = match (facts.claims_cpu, facts.claims_gpu) {
            (true, _) => Kind::Cpu,
            (false, true) => Kind::Gpu,
            (false, false) => Kind::Accelerator,
        };
        Self {
            id: format!("{driver}:{index}"),
            kind,
            name: familiar_name(&facts),
            speed: None,
            failed_tensor_probe: false,
            facts,
            driver: driver.into(),
            index,
        }
    }

    /// The steps' references, which run in this process and need no driver.
    pub fn builtin() -> Self {
        let facts = DeviceFacts { name: "builtin".into(), platform: "Greyscope".into(), ..DeviceFacts::default() };
        Self {
            id: "builtin".into(),
            kind: Kind::Builtin,
            name: facts.name.clone(),
            speed: None,
            failed_tensor_probe: false,
            facts,
            driver: String::new(),
            index: 0,
        }
    }

    /// The name that people know it by. `facts.name` is its driver's.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn version(&self) -> String {
        match (self.kind, self.facts.c_versions.last()) {
            (Kind::Builtin, _) => "no OpenCL".into(),
            (_, Some(version)) => format!("OpenCL C {version}"),
            (_, None) => "unknown version".into(),
        }
    }

    /// How a sentence names it as the place where work ran.
    pub fn place(&self) -> String {
        match self.kind {
            Kind::Builtin => "builtin (no OpenCL)".into(),
            kind => format!("the {kind} ({})", self.name()),
        }
    }

    /// A simulator or a software rasteriser: right for testing, and far slower than a real driver.
    pub fn is_emulated(&self) -> bool {
        (self.facts.claims_cpu && self.facts.claims_gpu) || self.facts.name.contains("llvmpipe")
    }

    /// Sorts the best device first. The queries only order devices that were not measured.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let facts = &self.facts;
        let strength = u64::from(facts.compute_units) * u64::from(facts.clock_mhz.max(1));
        // An integrated GPU can count more compute units than a far stronger card.
        let integrated = self.kind == Kind::Gpu && facts.unified_memory;
        (
            self.kind,
            self.is_emulated(),
            Reverse(self.speed),
            integrated,
            Reverse(strength),
            self.driver.clone(),
            self.index,
        )
    }

    pub(super) fn c_versions(&self) -> String {
        list(&self.facts.c_versions)
    }

    /// What the driver says of the device, as names and values.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let facts = &self.facts;
        if self.kind == Kind::Builtin {
            return vec![("About", "Each step's plain definition, in Rust. It needs no driver, and is slow.".into())];
        }
        let mut details = vec![
            ("Driver's name for it", facts.name.clone()),
            ("Vendor", facts.vendor.clone()),
            ("Platform", format!("{}, {}", facts.platform, facts.platform_version)),
            ("Driver", facts.driver_version.clone()),
            ("Device version", facts.device_version.clone()),
            ("OpenCL C", self.c_versions()),
            ("SPIR-V", list(&facts.spirv_versions)),
            ("Compute units", format!("{} at {} MHz", facts.compute_units, facts.clock_mhz)),
            ("Memory", describe_bytes(facts.global_memory)),
            ("Largest buffer", describe_bytes(facts.largest_allocation)),
            ("Local memory", describe_bytes(facts.local_memory)),
            ("Largest work-group", facts.largest_group.to_string()),
            ("Extensions", [&facts.extensions[..], &facts.features].concat().join(" ")),
        ];
        if let Some(speed) = self.speed {
            details.push(("Measured speed", format!("{} million pixels a second in a 7 x 7 blur", speed / 1_000_000)));
        }
        details
    }
}

fn list(versions: &[Version]) -> String {
    if versions.is_empty() {
        "none".into()
    } else {
        versions.iter().map(Version::to_string).collect::<Vec<_>>().join(", ")
    }
}
