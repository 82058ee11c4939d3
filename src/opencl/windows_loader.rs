//! An OpenCL loader for one driver.
//!
//! Windows' own loader cannot be kept from loading every driver, and so lets one take the others down. This one follows
//! the same rule, that of `cl_khr_icd`: each object of a driver begins with a pointer to a table of its functions. The
//! program exports the functions that workers call, and has `opencl3` load them from it as it would from `OpenCL.dll`.

use std::arch::global_asm;
use std::error::Error;
use std::ffi::{OsStr, OsString, c_char, c_void};
use std::mem::offset_of;
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, Ordering};

use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use opencl_sys::cl_icd::cl_icd_dispatch;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleFileNameW, GetModuleHandleExW,
};

use super::{Failure, LOADER_VARIABLE, Reason};

/// The driver's `clIcdGetPlatformIDsKHR`.
static LIST_PLATFORMS: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// For before a worker's first OpenCL call.
pub fn load_only(library: &OsStr) -> Result<(), Failure> {
    let failure = |cause: &str| Failure::new(Reason::Error, format!("could not be loaded: {cause}"));
    let list_platforms = entry_of(Path::new(library))
        .map_err(|error| failure(error.source().unwrap_or(&error).to_string().trim_end_matches('.')))?;
    if list_platforms.is_null() {
        return Err(failure("it is not an installable OpenCL driver"));
    }
    LIST_PLATFORMS.store(list_platforms, Ordering::SeqCst);
    // The bare name finds what is loaded already. A whole path could hold a semicolon, which would cut it in two.
    // SAFETY: on Windows, any thread may change the environment.
    unsafe { std::env::set_var(LOADER_VARIABLE, own_module().file_name().unwrap_or_default()) };
    Ok(())
}

/// The file that holds this code: the program, or the Python package's library.
fn own_module() -> PathBuf {
    const LONGEST_PATH: u32 = 32_768;
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    let mut module = std::ptr::null_mut();
    let mut path = vec![0; LONGEST_PATH as usize];
    // SAFETY: with these flags the address is only looked up, and the path has the room that is stated.
    let length = unsafe {
        GetModuleHandleExW(flags, (&raw const LIST_PLATFORMS).cast(), &mut module);
        GetModuleFileNameW(module, path.as_mut_ptr(), LONGEST_PATH)
    };
    OsString::from_wide(&path[..length as usize]).into()
}

fn entry_of(library: &Path) -> Result<*mut c_void, libloading::Error> {
    type FindFunction = unsafe extern "system" fn(*const c_char) -> *mut c_void;
    // A driver's other libraries lie beside it.
    let flags = if library.is_absolute() { LOAD_WITH_ALTERED_SEARCH_PATH } else { 0 };
    // SAFETY: running a driver's code is what a worker is for. The type is OpenCL's, and the library stays loaded.
    unsafe {
        let driver = Box::leak(Box::new(Library::load_with_flags(library, flags)?));
        let find_function = driver.get::<FindFunction>(b"clGetExtensionFunctionAddress")?;
        Ok(find_function(c"clIcdGetPlatformIDsKHR".as_ptr()))
    }
}

/// Exports a function. It only jumps, so the driver gets every argument as the caller left it.
macro_rules! export {
    ($name:ident, [$($instruction:literal),+], $($operand:tt)+) => {
        global_asm!(
            ".section .drectve",
            concat!(".ascii \" -export:", stringify!($name), "\""),
            ".text",
            concat!(".globl ", stringify!($name)),
            concat!(stringify!($name), ":"),
            $($instruction,)+
            $($operand)+
        );
    };
}

/// For functions whose first argument, which is in `rcx`, is an object of the driver.
macro_rules! export_methods {
    ($($name:ident)+) => {
        $(export!($name, ["mov rax, [rcx]", "jmp [rax + {}]"], const offset_of!(cl_icd_dispatch, $name));)+
    };
}

export!(clGetPlatformIDs, ["jmp [rip + {}]"], sym LIST_PLATFORMS);

// These two take a list of objects, which Greyscope never leaves empty, as their third and second argument.
export!(
    clCreateContext,
    ["mov rax, [r8]", "mov rax, [rax]", "jmp [rax + {}]"],
    const offset_of!(cl_icd_dispatch, clCreateContext)
);
export!(
    clWaitForEvents,
    ["mov rax, [rdx]", "mov rax, [rax]", "jmp [rax + {}]"],
    const offset_of!(cl_icd_dispatch, clWaitForEvents)
);

// A call of a function that is not here fails with an error.
export_methods! {
    clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clGetContextInfo clReleaseContext
    clCreateCommandQueue clGetCommandQueueInfo clReleaseCommandQueue clFlush clFinish
    clCreateBuffer clCreateSubBuffer clCreateImage clGetMemObjectInfo clGetImageInfo clReleaseMemObject
    clCreateSampler clReleaseSampler
    clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithIL clBuildProgram
    clGetProgramInfo clGetProgramBuildInfo clReleaseProgram
    clCreateKernel clSetKernelArg clGetKernelInfo clGetKernelArgInfo clGetKernelWorkGroupInfo clReleaseKernel
    clGetEventInfo clGetEventProfilingInfo clReleaseEvent
    clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer
    clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect
    clEnqueueCopyBufferToImage clEnqueueCopyImageToBuffer clEnqueueMapBuffer clEnqueueUnmapMemObject
    clEnqueueNDRangeKernel clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
}
