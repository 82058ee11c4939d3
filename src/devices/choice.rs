//! Which device does a job, and which take over. All of it is a pure function of the listing.

use std::convert::Infallible;
use std::str::FromStr;

use serde::Serialize;

use super::{CPU_DRIVER_ADVICE, Device, Kind, Listing, Needs};
use crate::error::{Error, Result};
use crate::opencl::{Failure, Reason};

const RUSTICL_ADVICE: &str = "Rusticl is installed but lists no GPU. It needs RUSTICL_ENABLE set to your GPU's Mesa driver: \
    RUSTICL_ENABLE=radeonsi for AMD, or RUSTICL_ENABLE=iris for Intel.";

#[derive(Clone, Debug, Default, PartialEq)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Gpu,
    Cpu,
    /// An ID, or part of a name.
    Named(String),
}

impl FromStr for DeviceChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Infallible> {
        Ok(match text.to_lowercase().as_str() {
            "auto" => Self::Auto,
            "gpu" => Self::Gpu,
            "cpu" => Self::Cpu,
            _ => Self::Named(text.into()),
        })
    }
}

/// A device that did not do the work it was meant to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fallback {
    pub device: String,
    pub reason: Reason,
    /// A whole sentence.
    pub detail: String,
}

impl Fallback {
    pub fn new(device: &str, failure: &Failure) -> Self {
        Self { device: device.into(), reason: failure.reason, detail: format!("{device} {}.", failure.detail) }
    }

    fn absent(kind: Kind, listing: &Listing) -> Self {
        let mut detail = format!("No OpenCL {kind} device was found.");
        if kind == Kind::Gpu && listing.has_rusticl_without_gpu {
            detail += &format!(" {RUSTICL_ADVICE}");
        }
        Self { device: kind.to_string(), reason: Reason::Capability, detail }
    }
}

/// The device that a job goes to first, and those passed over on the way to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub passed_over: Vec<Fallback>,
    pub device: Device,
}

impl DeviceChoice {
    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::Named(name) if name.eq_ignore_ascii_case("builtin"))
    }

    pub(super) fn is_usable_id_in(&self, listing: &Listing) -> bool {
        let Self::Named(id) = self else { return false };
        listing.devices.iter().any(|device| device.id.eq_ignore_ascii_case(id) && device.objection().is_none())
    }

    /// Every device that the choice names, usable or not.
    pub fn matches<'a>(&self, listing: &'a Listing) -> Result<Vec<&'a Device>> {
        let those = |test: &dyn Fn(&Device) -> bool| listing.devices.iter().filter(|device| test(device)).collect();
        let of_kind = |kind: Kind| match those(&|device| device.kind == kind) {
            found if Vec::is_empty(&found) => Err(Error::Failed(Fallback::absent(kind, listing).detail)),
            found => Ok(found),
        };
        match self {
            Self::Auto => {
                let first = self.first(listing, &Needs::usual())?.device;
                Ok(those(&|device| device.id == first.id))
            }
            Self::Gpu => of_kind(Kind::Gpu),
            Self::Cpu => of_kind(Kind::Cpu),
            Self::Named(text) => {
                let has = |field: &str| field.to_lowercase().contains(&text.to_lowercase());
                let by_closeness: [Vec<&Device>; 3] = [
                    those(&|device| device.id.eq_ignore_ascii_case(text)),
                    those(&|device| has(device.name()) || has(&device.facts.name)),
                    those(&|device| has(&device.id) || has(&device.facts.platform)),
                ];
                by_closeness.into_iter().find(|found| !found.is_empty()).ok_or_else(|| {
                    let known = enumerate(&listing.devices.iter().collect::<Vec<_>>());
                    Error::Usage(format!("No device matches {text:?}; the devices are {known}."))
                })
            }
        }
    }

    pub fn first(&self, listing: &Listing, work: &[Needs]) -> Result<Candidate> {
        let of_kind = |kind: Kind| listing.devices.iter().filter(move |device| device.kind == kind).collect::<Vec<_>>();
        let (wanted, required_kind) = match self {
            Self::Auto => (of_kind(Kind::Gpu), None),
            Self::Gpu => (of_kind(Kind::Gpu), Some(Kind::Gpu)),
            Self::Cpu => (of_kind(Kind::Cpu), Some(Kind::Cpu)),
            Self::Named(text) => match self.matches(listing)? {
                found if found.len() == 1 => (found, None),
                found => return Err(Error::Usage(format!("{text:?} matches {}; give one ID.", enumerate(&found)))),
            },
        };
        if let Some(&device) = wanted.iter().find(|device| device.suits(work).is_ok()) {
            return Ok(Candidate { passed_over: Vec::new(), device: device.clone() });
        }
        let declined = |device: &&Device| Some(Fallback::new(device.name(), &device.suits(work).err()?));
        let mut passed_over: Vec<Fallback> = wanted.iter().filter_map(declined).collect();
        if !matches!(self, Self::Named(_)) {
            // The device that was wanted may belong to a driver that could not say so.
            passed_over.extend(listing.broken_drivers.iter().map(|driver| driver.fallback()));
        }
        if passed_over.is_empty() {
            passed_over.extend(required_kind.map(|kind| Fallback::absent(kind, listing)));
        }
        Ok(Candidate { passed_over, device: listing.substitute(work, &[]) })
    }
}

impl Listing {
    /// The best OpenCL CPU device not yet `tried`, or else `builtin`.
    pub fn substitute(&self, work: &[Needs], tried: &[String]) -> Device {
        let cpus = || self.devices.iter().filter(|device| device.kind == Kind::Cpu && device.suits(work).is_ok());
        // Where a real driver has failed, `builtin` is both faster and surer than a simulator.
        let has_real_driver = cpus().any(|device| !device.is_emulated());
        let fit = |device: &&Device| !(tried.contains(&device.id) || has_real_driver && device.is_emulated());
        cpus().find(fit).cloned().unwrap_or_else(Device::builtin)
    }

    pub fn has_cpu_driver(&self) -> bool {
        self.substitute(&Needs::usual(), &[]).kind == Kind::Cpu
    }

    /// How to get a CPU driver, unless there is one, sound or broken.
    pub fn cpu_driver_advice(&self) -> Option<&'static str> {
        let is_installed = self.has_cpu_driver() || self.broken_drivers.iter().any(|driver| driver.is_pocl());
        (!is_installed && self.unanswered_drivers == 0).then_some(CPU_DRIVER_ADVICE)
    }

    /// What the user could do to have more devices.
    pub fn advice(&self) -> Vec<&'static str> {
        self.cpu_driver_advice().into_iter().chain(self.has_rusticl_without_gpu.then_some(RUSTICL_ADVICE)).collect()
    }
}

fn enumerate(devices: &[&Device]) -> String {
    let describe = |device: &&Device| match device.kind {
        Kind::Builtin => device.id.clone(),
        _ => format!("{} ({})", device.id, device.name()),
    };
    devices.iter().map(describe).collect::<Vec<_>>().join(", ")
}
