//! Faults that are no defect: the limits and habits of other vendors' devices.

use opencl3::device::{
    CL_DEVICE_HOST_UNIFIED_MEMORY, CL_DEVICE_LOCAL_MEM_SIZE, CL_DEVICE_MAX_COMPUTE_UNITS,
    CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_NAME, CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU, CL_DEVICE_VENDOR,
};
use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
use opencl3::kernel::{CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE};

use crate::layer::{DRIVER, Handle, answer, driver, fault, inferred, setting};

pub const GET_PLATFORM_IDS: usize = 0;
pub const GET_PLATFORM_INFO: usize = 1;
pub const GET_KERNEL_GROUP_INFO: usize = 40;
pub const GET_EVENT_TIMES: usize = 45;

/// The handle of a platform that cannot list its devices. No driver ever sees it.
pub const BROKEN_PLATFORM: usize = 8;

/// The pose's own answer to a query about a device, if it has one.
pub fn device_info(name: u32, is_posing: bool) -> Option<Vec<u8>> {
    match (name, is_posing) {
        (CL_DEVICE_LOCAL_MEM_SIZE, true) => Some(setting("local-memory")?.to_ne_bytes().into()),
        (CL_DEVICE_MAX_WORK_GROUP_SIZE, true) => Some(setting("groups")?.to_ne_bytes().into()),
        (CL_DEVICE_HOST_UNIFIED_MEMORY, true) => Some((setting("unified")? as u32).to_ne_bytes().into()),
        (CL_DEVICE_VENDOR, true) => setting("nvidia").map(|_| b"NVIDIA Corporation\0".into()),
        // The first GPU counts many more compute units than the second, and is slower.
        (CL_DEVICE_MAX_COMPUTE_UNITS, true) => setting("two-gpus").map(|_| 512u32.to_ne_bytes().into()),
        (CL_DEVICE_TYPE, false) => setting("two-gpus").map(|_| CL_DEVICE_TYPE_GPU.to_ne_bytes().into()),
        (CL_DEVICE_NAME, false) => setting("two-gpus").map(|_| b"Second GPU\0".into()),
        _ => None,
    }
}

/// The error with which the posing device refuses a launch that is over its limits.
pub fn refusal(kernel: Handle, axes: u32, group: *const usize) -> Option<i32> {
    if let Some(limit) = fault("groups").or(fault("kernel-groups")).filter(|_| !group.is_null()) {
        // SAFETY: a launch's group has a number for each axis.
        let sides = unsafe { std::slice::from_raw_parts(group, axes as usize) };
        return (sides.iter().product::<usize>() > limit).then_some(CL_INVALID_WORK_GROUP_SIZE);
    }
    let limit = fault("local-memory")?;
    let mut bytes = 0usize;
    let device = crate::layer::posing_device();
    let query = CL_KERNEL_LOCAL_MEM_SIZE;
    let room = size_of::<usize>();
    let value = &raw mut bytes;
    let none = std::ptr::null::<u8>();
    let status = driver!(GET_KERNEL_GROUP_INFO(kernel, device, query, room, value, none) -> i32);
    (status != 0 || bytes > limit).then_some(CL_OUT_OF_RESOURCES)
}

pub extern "C" fn kernel_group_info(
    kernel: Handle,
    device: Handle,
    name: u32,
    room: usize,
    value: Handle,
    size: *mut usize,
) -> i32 {
    match fault("groups").or(fault("kernel-groups")) {
        Some(limit) if name == CL_KERNEL_WORK_GROUP_SIZE => answer(&limit.to_ne_bytes(), room, value, size),
        _ => driver!(GET_KERNEL_GROUP_INFO(kernel, device, name, room, value, size) -> i32),
    }
}

pub extern "C" fn event_times(event: Handle, name: u32, room: usize, value: *mut u64, size: *mut usize) -> i32 {
    let status = driver!(GET_EVENT_TIMES(event, name, room, value, size) -> i32);
    // SAFETY: the answer to each of these queries is one such number.
    if let (Some(factor), Some(time)) = (fault("slow-clock"), unsafe { value.as_mut() }) {
        *time /= factor as u64;
    }
    status
}

pub extern "C" fn platform_ids(room: u32, platforms: *mut usize, count: *mut u32) -> i32 {
    if setting("broken-platform").is_none() {
        return driver!(GET_PLATFORM_IDS(room, platforms, count) -> i32);
    }
    let mut both = [BROKEN_PLATFORM; 2];
    let one = 1u32;
    let second = &raw mut both[1];
    let none = std::ptr::null::<u8>();
    let status = driver!(GET_PLATFORM_IDS(one, second, none) -> i32);
    answer(&2u32.to_ne_bytes(), 4, count.cast(), std::ptr::null_mut());
    answer(bytemuck::cast_slice(&both), room as usize * size_of::<usize>(), platforms.cast(), std::ptr::null_mut());
    status
}

pub extern "C" fn platform_info(platform: usize, name: u32, room: usize, value: Handle, size: *mut usize) -> i32 {
    if platform == BROKEN_PLATFORM {
        return answer(b"Broken platform\0", room, value, size);
    }
    driver!(GET_PLATFORM_INFO(platform, name, room, value, size) -> i32)
}
