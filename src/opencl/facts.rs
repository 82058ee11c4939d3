//! What a driver says of its devices. A query that fails gives an empty answer, which no requirement accepts.

use std::ffi::CStr;
use std::fmt;

use opencl3::device::{CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub u32, pub u32);

impl Version {
    /// The version in a text such as "OpenCL C 1.2 PoCL".
    pub fn after(prefix: &str, text: &str) -> Option<Self> {
        let (major, rest) = text.trim().strip_prefix(prefix)?.trim_start().split_once('.')?;
        let minor = rest.split(|character: char| !character.is_ascii_digit()).next()?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceFacts {
    pub name: String,
    pub vendor: String,
    pub platform: String,
    pub platform_version: String,
    pub driver_version: String,
    /// As the driver words it, such as "OpenCL 3.0 CUDA".
    pub device_version: String,
    pub c_version: String,
    /// Every OpenCL C version it compiles, oldest first.
    pub c_versions: Vec<Version>,
    pub claims_cpu: bool,
    pub claims_gpu: bool,
    pub claims_accelerator: bool,
    pub available: bool,
    pub has_compiler: bool,
    pub little_endian: bool,
    pub unified_memory: bool,
    pub compute_units: u32,
    pub clock_mhz: u32,
    pub float_lanes: u32,
    pub global_memory: u64,
    pub largest_allocation: u64,
    pub local_memory: u64,
    pub largest_group: usize,
    pub extensions: Vec<String>,
    /// The optional features of OpenCL C 3.0.
    pub features: Vec<String>,
    pub spirv_versions: Vec<Version>,
}

/// Every device of every platform. No OpenCL library, or no driver, is an empty list.
pub fn list_devices() -> Result<Vec<(Device, DeviceFacts)>, ClError> {
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED | CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        other => other?,
    };
    let mut devices = Vec::new();
    for platform in platforms {
        for device in platform.get_devices(CL_DEVICE_TYPE_ALL)?.into_iter().map(Device::new) {
            devices.push((device, query(platform, device)));
        }
    }
    Ok(devices)
}

fn query(platform: Platform, device: Device) -> DeviceFacts {
    let text =
        |answer: Result<String, ClError>| answer.unwrap_or_default().replace(char::is_control, " ").trim().into();
    let claims = |kind: u64| device.dev_type().unwrap_or_default() & kind != 0;
    let (device_version, c_version): (String, String) = (text(device.version()), text(device.opencl_c_version()));
    let widest_row = device.max_work_item_sizes().unwrap_or_default().first().copied().unwrap_or_default();
    let is_at_least = |version| Version::after("OpenCL", &device_version) >= Some(version);
    let features = is_at_least(Version(3, 0)).then(|| device.opencl_c_features().ok()).flatten().unwrap_or_default();
    let name_of = |name: &[u8]| Some(CStr::from_bytes_until_nul(name).ok()?.to_str().ok()?.to_owned());
    let languages: String = if is_at_least(Version(2, 1)) { text(device.il_version()) } else { String::new() };
    DeviceFacts {
        features: features.iter().filter_map(|feature| name_of(&feature.name)).collect(),
        spirv_versions: languages.split_whitespace().filter_map(|name| Version::after("SPIR-V_", name)).collect(),
        name: text(device.name()),
        vendor: text(device.vendor()),
        platform: text(platform.name()),
        platform_version: text(platform.version()),
        driver_version: text(device.driver_version()),
        c_versions: c_versions(device, &device_version, &c_version),
        device_version,
        c_version,
        claims_cpu: claims(CL_DEVICE_TYPE_CPU),
        claims_gpu: claims(CL_DEVICE_TYPE_GPU),
        claims_accelerator: claims(CL_DEVICE_TYPE_ACCELERATOR),
        available: device.available().unwrap_or_default(),
        has_compiler: device.compiler_available().unwrap_or_default(),
        little_endian: device.endian_little().unwrap_or_default(),
        unified_memory: device.host_unified_memory().unwrap_or_default(),
        compute_units: device.max_compute_units().unwrap_or_default(),
        clock_mhz: device.max_clock_frequency().unwrap_or_default(),
        float_lanes: device.native_vector_width_float().unwrap_or_default(),
        global_memory: device.global_mem_size().unwrap_or_default(),
        largest_allocation: device.max_mem_alloc_size().unwrap_or_default(),
        local_memory: device.local_mem_size().unwrap_or_default(),
        largest_group: device.max_work_group_size().unwrap_or_default().min(widest_row),
        extensions: device.extensions().unwrap_or_default().split_whitespace().map(String::from).collect(),
    }
}

fn c_versions(device: Device, device_version: &str, c_version: &str) -> Vec<Version> {
    let device_version = Version::after("OpenCL", device_version);
    // OpenCL 1.0 has no query for the language's version.
    let newest = Version::after("OpenCL C", c_version).or(device_version.filter(|&version| version == Version(1, 0)));
    // Before 3.0, each version includes the earlier ones. From then on they are a set.
    let earlier = [Version(1, 0), Version(1, 1), Version(1, 2), Version(2, 0)];
    let mut versions: Vec<Version> = earlier.into_iter().filter(|&version| Some(version) <= newest).collect();
    if device_version >= Some(Version(3, 0)) {
        let listed = device.opencl_c_all_versions().unwrap_or_default();
        if !listed.is_empty() {
            versions = listed.iter().map(|entry| Version(entry.version >> 22, entry.version >> 12 & 0x3ff)).collect();
        }
    }
    versions.sort();
    versions
}
