//! What a program needs of a device, against what the device's queries say that it offers.

use super::{Device, Kind};
use crate::opencl::{Failure, Reason, Version};

const BUILT_IN_VERSION: Version = Version(1, 2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    C(Version),
    SpirV(Version),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Needs {
    /// What a sentence calls the work, such as "gaussian".
    pub name: String,
    pub language: Language,
    /// Extensions, and features of OpenCL C.
    pub features: Vec<String>,
    /// Whether `builtin` can do it.
    pub has_reference: bool,
}

impl Needs {
    pub fn built_in(name: &str) -> Self {
        Self { name: name.into(), language: Language::C(BUILT_IN_VERSION), features: Vec::new(), has_reference: true }
    }

    /// Of every built-in step.
    pub fn usual() -> [Self; 1] {
        [Self::built_in("Greyscope")]
    }
}

impl Device {
    pub fn suits(&self, work: &[Needs]) -> Result<(), Failure> {
        work.iter().try_for_each(|needs| self.meets(needs))
    }

    /// Why the device cannot run the built-in steps, as a sentence.
    pub fn objection(&self) -> Option<String> {
        self.suits(&Needs::usual()).err().map(|failure| format!("{} {}.", self.name(), failure.detail))
    }

    fn meets(&self, Needs { name, language, features, has_reference }: &Needs) -> Result<(), Failure> {
        let facts = &self.facts;
        let lacks = |detail: &str| Err(Failure::new(Reason::Capability, detail));
        match *language {
            _ if self.kind == Kind::Builtin && *has_reference => return Ok(()),
            _ if self.kind == Kind::Builtin => return lacks(&format!("has no OpenCL, which {name} needs")),
            Language::C(needed) => {
                if let Some(offer) = self.offer_short_of(needed) {
                    return Err(Failure::new(Reason::Version, format!("{offer}, but {name} needs {needed}")));
                }
            }
            Language::SpirV(needed) => match facts.spirv_versions.iter().max() {
                None => return lacks(&format!("takes no SPIR-V, which {name} is")),
                Some(newest) if *newest < needed => {
                    return lacks(&format!("takes SPIR-V {newest}, but {name} is {needed}"));
                }
                Some(_) => {}
            },
        }
        match features.iter().find(|feature| !facts.extensions.contains(feature) && !facts.features.contains(feature)) {
            _ if !facts.available => lacks("is not available, its driver says"),
            _ if !facts.has_compiler => lacks("has no OpenCL C compiler"),
            _ if facts.little_endian != cfg!(target_endian = "little") => {
                lacks("orders bytes differently from this computer")
            }
            _ if facts.largest_group == 0 || facts.largest_allocation == 0 => {
                lacks("does not state its work-group and memory limits")
            }
            Some(feature) => lacks(&format!("lacks {feature}, which {name} needs")),
            None => Ok(()),
        }
    }

    fn offer_short_of(&self, needed: Version) -> Option<String> {
        let facts = &self.facts;
        let Some(device_version) = Version::after("OpenCL", &facts.device_version) else {
            return Some(format!("gives the unreadable version {:?}", facts.device_version));
        };
        match facts.c_versions.last() {
            None => Some(format!("gives the unreadable OpenCL C version {:?}", facts.c_version)),
            Some(newest) if *newest < needed => Some(format!("offers OpenCL C {newest}")),
            Some(_) if !facts.c_versions.contains(&needed) => Some(format!("offers OpenCL C {}", self.c_versions())),
            Some(_) => {
                (device_version < needed.min(BUILT_IN_VERSION)).then(|| format!("offers OpenCL {device_version}"))
            }
        }
    }
}
