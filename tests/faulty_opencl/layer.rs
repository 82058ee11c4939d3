//! `FAULT` is a name, or `name:number`. For a launch, the number is how many pass unharmed first.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crate::{crash, hang, poses};

pub type Handle = *mut c_void;

// Places in the loader's table of functions.
const GET_DEVICE_IDS: usize = 2;
const GET_DEVICE_INFO: usize = 3;
const CREATE_CONTEXT: usize = 4;
const CREATE_QUEUE: usize = 9;
const CREATE_BUFFER: usize = 14;
const GET_MEMORY_INFO: usize = 20;
const PROGRAM_FROM_SOURCE: usize = 26;
const PROGRAM_FROM_BINARY: usize = 27;
const BUILD_PROGRAM: usize = 30;
const GET_BUILD_INFO: usize = 33;
const SET_KERNEL_ARGUMENT: usize = 38;
const WRITE_BUFFER: usize = 49;
const LAUNCH: usize = 59;
const MARKER: usize = 62;

pub static DRIVER: OnceLock<Vec<usize>> = OnceLock::new();
static POSING_DEVICE: AtomicUsize = AtomicUsize::new(0);
static ON_POSING_DEVICE: AtomicBool = AtomicBool::new(false);
static PROGRAMS: AtomicUsize = AtomicUsize::new(0);
static LAUNCHES: AtomicUsize = AtomicUsize::new(0);
static TARGET: AtomicUsize = AtomicUsize::new(0);

/// Calls the real driver's function at this place, with the types that the arguments have.
macro_rules! driver {
    ($place:ident($($argument:ident),*) -> $result:ty) => {
        // SAFETY: each use has the types that OpenCL gives for this place, and arguments that are valid for it.
        unsafe { std::mem::transmute::<usize, extern "C" fn($(inferred!($argument)),*) -> $result>(DRIVER.get().unwrap()[$place])($($argument),*) }
    };
}

macro_rules! inferred {
    ($argument:ident) => {
        _
    };
}

pub(crate) use {driver, inferred};

pub fn posing_device() -> usize {
    POSING_DEVICE.load(SeqCst)
}

pub fn setting(name: &str) -> Option<usize> {
    let fault = std::env::var("FAULT").unwrap_or_default();
    let (found, number) = fault.split_once(':').unwrap_or((&fault, "0"));
    (found == name).then(|| number.parse().unwrap())
}

pub fn fault(name: &str) -> Option<usize> {
    setting(name).filter(|_| ON_POSING_DEVICE.load(SeqCst))
}

pub fn answer(bytes: &[u8], room: usize, value: Handle, size: *mut usize) -> i32 {
    // SAFETY: as OpenCL's queries promise, each pointer is null or has the room stated.
    unsafe {
        size.as_mut().into_iter().for_each(|size| *size = bytes.len());
        if !value.is_null() {
            value.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len().min(room));
        }
    }
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetLayerInfo(_name: u32, room: usize, value: Handle, size: *mut usize) -> i32 {
    answer(&100u32.to_ne_bytes(), room, value, size)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    count: u32,
    driver: *const usize,
    own_count: *mut u32,
    own: *mut *const usize,
) -> i32 {
    // SAFETY: the loader passes a table of `count` functions.
    let mut table = DRIVER.get_or_init(|| unsafe { std::slice::from_raw_parts(driver, count as usize) }.into()).clone();
    let hooks = [
        (GET_DEVICE_IDS, device_ids as *const ()),
        (GET_DEVICE_INFO, device_info as _),
        (CREATE_CONTEXT, create_context as _),
        (CREATE_QUEUE, create_queue as _),
        (CREATE_BUFFER, create_buffer as _),
        (PROGRAM_FROM_SOURCE, program_from_source as _),
        (PROGRAM_FROM_BINARY, program_from_binary as _),
        (BUILD_PROGRAM, build_program as _),
        (GET_BUILD_INFO, build_info as _),
        (SET_KERNEL_ARGUMENT, set_argument as _),
        (LAUNCH, launch as _),
        (poses::GET_PLATFORM_IDS, poses::platform_ids as _),
        (poses::GET_PLATFORM_INFO, poses::platform_info as _),
        (poses::GET_KERNEL_GROUP_INFO, poses::kernel_group_info as _),
        (poses::GET_EVENT_TIMES, poses::event_times as _),
    ];
    hooks.into_iter().for_each(|(place, hook)| table[place] = hook as usize);
    // SAFETY: both are the loader's places for the answer.
    unsafe { (*own_count, *own) = (count, table.leak().as_ptr()) };
    0
}

extern "C" fn device_ids(platform: Handle, kind: u64, room: u32, devices: *mut usize, count: *mut u32) -> i32 {
    if platform as usize == poses::BROKEN_PLATFORM {
        return opencl3::error_codes::CL_OUT_OF_HOST_MEMORY;
    }
    let status = driver!(GET_DEVICE_IDS(platform, kind, room, devices, count) -> i32);
    if status == 0 && !devices.is_null() {
        // SAFETY: the driver has just written at least one device there.
        POSING_DEVICE.store(unsafe { *devices }, SeqCst);
    }
    status
}

extern "C" fn device_info(device: usize, name: u32, room: usize, value: Handle, size: *mut usize) -> i32 {
    use opencl3::device::{CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_NAME, CL_DEVICE_TYPE, CL_DEVICE_VERSION};
    let (is_posing, reply) = (device == POSING_DEVICE.load(SeqCst), |bytes: &[u8]| answer(bytes, room, value, size));
    if let Some(bytes) = poses::device_info(name, is_posing) {
        return reply(&bytes);
    }
    match (name, setting("small-buffers")) {
        (CL_DEVICE_NAME, _) if setting("twins").is_some() => reply(b"Twin\0"),
        (CL_DEVICE_NAME, _) if is_posing => reply(b"Posing GPU\0"),
        (CL_DEVICE_TYPE, _) if is_posing => {
            reply(&(if setting("all-types").is_some() { 0b1111u64 } else { 0b100 }).to_ne_bytes())
        }
        (CL_DEVICE_VERSION, _) if is_posing && setting("odd-version").is_some() => reply(b"OpenCL\xff v.two\0"),
        (CL_DEVICE_MAX_MEM_ALLOC_SIZE, Some(bytes)) if is_posing => reply(&bytes.to_ne_bytes()),
        _ => driver!(GET_DEVICE_INFO(device, name, room, value, size) -> i32),
    }
}

extern "C" fn create_context(
    options: Handle,
    count: u32,
    devices: *const usize,
    notify: Handle,
    data: Handle,
    status: Handle,
) -> Handle {
    // SAFETY: a context has at least one device.
    ON_POSING_DEVICE.store(unsafe { *devices } == POSING_DEVICE.load(SeqCst), SeqCst);
    fault("context-crash").inspect(|_| crash());
    driver!(CREATE_CONTEXT(options, count, devices, notify, data, status) -> Handle)
}

extern "C" fn create_queue(context: Handle, device: Handle, options: u64, status: Handle) -> Handle {
    fault("queue-crash").inspect(|_| crash());
    driver!(CREATE_QUEUE(context, device, options, status) -> Handle)
}

extern "C" fn create_buffer(context: Handle, flags: u64, bytes: usize, host: Handle, status: Handle) -> Handle {
    if fault("small-buffers").is_some_and(|most| bytes > most) {
        crash();
    } else if fault("memory").is_some_and(|most| bytes > most) {
        answer(&opencl3::error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE.to_ne_bytes(), 4, status, null_mut());
        return null_mut();
    }
    driver!(CREATE_BUFFER(context, flags, bytes, host, status) -> Handle)
}

extern "C" fn program_from_source(
    context: Handle,
    count: u32,
    texts: *const *const c_char,
    lengths: Handle,
    status: Handle,
) -> Handle {
    PROGRAMS.fetch_add(1, SeqCst);
    let broken = [c"kernel void broken(void) { undeclared_name; }".as_ptr()];
    let (count, texts, lengths) =
        fault("build-error").map_or((count, texts, lengths), |_| (1, broken.as_ptr(), null_mut()));
    driver!(PROGRAM_FROM_SOURCE(context, count, texts, lengths, status) -> Handle)
}

extern "C" fn program_from_binary(
    context: Handle,
    count: u32,
    devices: Handle,
    lengths: Handle,
    binaries: Handle,
    each: Handle,
    status: Handle,
) -> Handle {
    PROGRAMS.fetch_add(1, SeqCst);
    fault("binary-crash").inspect(|_| crash());
    driver!(PROGRAM_FROM_BINARY(context, count, devices, lengths, binaries, each, status) -> Handle)
}

extern "C" fn build_program(
    program: Handle,
    count: u32,
    devices: Handle,
    options: Handle,
    notify: Handle,
    data: Handle,
) -> i32 {
    fault("build-crash").inspect(|_| crash());
    fault("build-hang").inspect(|_| hang());
    if fault("build-silent").is_some() {
        return opencl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
    }
    driver!(BUILD_PROGRAM(program, count, devices, options, notify, data) -> i32)
}

extern "C" fn build_info(
    program: Handle,
    device: Handle,
    name: u32,
    room: usize,
    value: Handle,
    size: *mut usize,
) -> i32 {
    if name == opencl3::program::CL_PROGRAM_BUILD_LOG && fault("warning").is_some() {
        return answer(b"warning: a word from the compiler\0", room, value, size);
    }
    driver!(GET_BUILD_INFO(program, device, name, room, value, size) -> i32)
}

extern "C" fn set_argument(kernel: Handle, index: u32, size: usize, value: *const usize) -> i32 {
    if index == 2 && size == size_of::<usize>() && !value.is_null() {
        // SAFETY: the value has this size. In the kernels that write a result, it is the target buffer.
        TARGET.store(unsafe { *value }, SeqCst);
    }
    driver!(SET_KERNEL_ARGUMENT(kernel, index, size, value) -> i32)
}

extern "C" fn launch(
    queue: Handle,
    kernel: Handle,
    axes: u32,
    offset: Handle,
    global: Handle,
    local: Handle,
    waits: u32,
    events: Handle,
    event: Handle,
) -> i32 {
    let earlier = LAUNCHES.fetch_add(1, SeqCst);
    let due = |name: &str| fault(name).is_some_and(|unharmed| earlier >= unharmed);
    let (target, mut bytes) = (TARGET.swap(0, SeqCst), 0usize);
    let (size_query, room, answer, none) = (opencl3::memory::CL_MEM_SIZE, 8usize, &raw mut bytes, null::<u8>());
    // A user's kernel may have a number where built-in ones have their target.
    if fault("garbage").or(fault("garbage-over-bytes")).is_some() {
        driver!(GET_MEMORY_INFO(target, size_query, room, answer, none) -> i32);
    }

    if let Some(error) = poses::refusal(kernel, axes, local.cast()) {
        return error;
    }
    fault("slow")
        .or(fault("two-gpus"))
        .inspect(|&milliseconds| std::thread::sleep(std::time::Duration::from_millis(milliseconds as u64)));
    if due("launch-crash") {
        crash();
    } else if due("launch-hang") {
        hang();
    } else if due("launch-error") {
        return opencl3::error_codes::CL_OUT_OF_RESOURCES;
    } else if due("nothing") || fault("nothing-in-first-program").is_some() && PROGRAMS.load(SeqCst) == 1 {
        return driver!(MARKER(queue, event) -> i32);
    }
    let status = driver!(LAUNCH(queue, kernel, axes, offset, global, local, waits, events, event) -> i32);
    if due("garbage") || fault("garbage-over-bytes").is_some_and(|most| bytes > most) {
        let garbage = vec![0x55u8; bytes];
        let (blocking, first, start, no_waits) = (1u32, 0usize, garbage.as_ptr(), 0u32);
        driver!(WRITE_BUFFER(queue, target, blocking, first, bytes, start, no_waits, none, none) -> i32);
    }
    status
}
