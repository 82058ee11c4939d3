//! Faults for the tests. The product knows nothing of this library.
//!
//! Named in `OPENCL_LAYERS`, it makes a platform's first device pose as a GPU with the fault in `FAULT`.
//! Named in an `.icd` file, it is a driver that crashes, or hangs if `DRIVER_FAULT` is `hang`.
//! Named in `LD_PRELOAD`, it is a disk that cannot be synced.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod layer;
mod poses;

use std::ffi::{c_char, c_int, c_void};

fn crash() -> ! {
    // SAFETY: both calls take only constants.
    unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::raise(libc::SIGSEGV);
    }
    unreachable!()
}

/// Leaves the process ID in the file that `HUNG` names, for the test to find.
fn hang() -> ! {
    if let Some(path) = std::env::var_os("HUNG") {
        std::fs::write(path, std::process::id().to_string()).unwrap();
    }
    loop {
        std::thread::park();
    }
}

/// The first thing that a loader asks of a driver.
#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddress(_name: *const c_char) -> *mut c_void {
    if std::env::var("DRIVER_FAULT").as_deref() == Ok("hang") { hang() } else { crash() }
}

#[unsafe(no_mangle)]
pub extern "C" fn fdatasync(_file: c_int) -> c_int {
    // SAFETY: the pointer is to this thread's own error number.
    unsafe { *libc::__errno_location() = libc::EIO };
    -1
}
