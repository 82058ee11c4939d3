//! What a driver says of its devices. A query that fails gives an empty answer, which no requirement accepts.

use std::ffi::CStr;
use std::fmt;

use opencl3::device::{CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use serde::{Deserialize, Serialize};

use super::runner::While;
use super::{Failure, Reason};

/// OpenCL C 3.0's name for it. A device of any version that has images is given this feature.
pub const IMAGES_FEATURE: &str = "__opencl_c_images";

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
    /// What AMD sells it as, where `name` is a code such as "gfx1030".
    pub board_name: String,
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
    /// The width and height of the largest `image2d_t`.
    pub largest_image: [usize; 2],
    pub extensions: Vec<String>,
    /// The optional features of OpenCL C 3.0.
    pub features: Vec<String>,
    pub spirv_versions: Vec<Version>,
}

type Listed = (Device, DeviceFacts);

/// Every device of every platform, and the failures of those platforms that could not list theirs.
///
/// No OpenCL library, or no driver, is an empty list.
pub fn list_devices() -> Result<(Vec<Listed>, Vec<Failure>), ClError> {
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED | CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        other => other?,
    };
    let mut devices = Vec::new();
    let mut failures = Vec::new();
    for platform in platforms {
        let doing = format!("listing the devices of {}", text(platform.name()));
        match platform.get_devices(CL_DEVICE_TYPE_ALL).while_(&doing) {
            // PoCL always has the CPU, unless it could not start.
            Ok(ids) if ids.is_empty() && text(platform.name()) == "Portable Computing Language" => {
                let detail = "is installed but lists no device. It needs a cache folder that it can write to: set \
                    POCL_CACHE_DIR to one";
                failures.push(Failure::new(Reason::Error, detail));
            }
            Ok(ids) => devices.extend(ids.into_iter().map(Device::new).map(|device| (device, query(platform, device)))),
            Err(failure) => failures.push(failure),
        }
    }
    Ok((devices, failures))
}

fn text(answer: Result<String, ClError>) -> String {
    answer.unwrap_or_default().replace(char::is_control, " ").trim().into()
}

fn features(device: Device, version: Option<Version>) -> Vec<String> {
    let mut features = Vec::new();
    if version >= Some(Version(3, 0)) {
        for feature in device.opencl_c_features().unwrap_or_default() {
            if let Ok(name) = CStr::from_bytes_until_nul(&feature.name) {
                features.push(name.to_string_lossy().into_owned());
            }
        }
    }
    features.retain(|feature| feature != IMAGES_FEATURE);
    if device.image_support().unwrap_or_default() {
        features.push(IMAGES_FEATURE.into());
    }
    features
}

fn query(platform: Platform, device: Device) -> DeviceFacts {
    let claims = |kind: u64| device.dev_type().unwrap_or_default() & kind != 0;
    let device_version = text(device.version());
    let c_version = text(device.opencl_c_version());
    let version = Version::after("OpenCL", &device_version);
    let widest_row = device.max_work_item_sizes().unwrap_or_default().first().copied().unwrap_or_default();
    let languages = if version >= Some(Version(2, 1)) { text(device.il_version()) } else { String::new() };
    let extensions: Vec<String> = text(device.extensions()).split_whitespace().map(String::from).collect();
    let has_board_name = extensions.iter().any(|extension| extension == "cl_amd_device_attribute_query");
    DeviceFacts {
        features: features(device, version),
        board_name: if has_board_name { text(device.board_name_amd()) } else { String::new() },
        largest_image: [device.image2d_max_width(), device.image2d_max_height()].map(Result::unwrap_or_default),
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
        extensions,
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
