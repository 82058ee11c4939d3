#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr;
use std::sync::{LazyLock, OnceLock};

use libloading::Library;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_PROTECT_FROM_CLOSE, SetHandleInformation};
use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE};
use windows_sys::Win32::System::Console::{
    FreeConsole, GetConsoleProcessList, STD_ERROR_HANDLE, STD_OUTPUT_HANDLE, SetConsoleCtrlHandler, SetStdHandle,
};
use windows_sys::Win32::System::Diagnostics::Debug::{
    EXCEPTION_EXECUTE_HANDLER, EXCEPTION_POINTERS, SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
    SetUnhandledExceptionFilter,
};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, GetCurrentProcess, TerminateProcess};
use windows_sys::Win32::UI::WindowsAndMessaging::{MB_ICONERROR, MessageBoxW};
use windows_sys::core::{BOOL, w};

pub const TEMPORARY_FOLDER_VARIABLE: &str = "TMP";

/// Windows has two C libraries, each with its own `stdout`, and a driver may print through either.
static C_LIBRARIES: LazyLock<Vec<Library>> = LazyLock::new(|| {
    // SAFETY: both are the system's own.
    ["msvcrt.dll", "ucrtbase.dll"].into_iter().filter_map(|name| unsafe { Library::new(name) }.ok()).collect()
});

/// Closes the console that a double-click has opened. One that a shell shares stays.
///
/// This is a console program, since a shell waits for no other kind, and gives no other kind its Ctrl+C.
pub fn close_own_console() {
    if processes_on_console() != 1 {
        return;
    }
    // SAFETY: Rust's library drops what is written to a null handle.
    unsafe {
        // The console's handles close with it, and their numbers may then be given to files.
        if io::stdout().is_terminal() {
            SetStdHandle(STD_OUTPUT_HANDLE, ptr::null_mut());
        }
        if io::stderr().is_terminal() {
            SetStdHandle(STD_ERROR_HANDLE, ptr::null_mut());
        }
        FreeConsole();
    }
}

fn processes_on_console() -> u32 {
    let mut first = 0;
    // SAFETY: there is room for the one ID that is asked for.
    unsafe { GetConsoleProcessList(&mut first, 1) }
}

/// Shows a message that nobody would see on stderr.
pub fn alert_without_console(message: &str) {
    if processes_on_console() == 0 {
        let text: Vec<u16> = message.encode_utf16().chain([0]).collect();
        // SAFETY: both texts end in a zero.
        unsafe { MessageBoxW(ptr::null_mut(), text.as_ptr(), w!("Greyscope"), MB_ICONERROR) };
    }
}

/// The child gets a console of its own that is never shown, and so will not take Ctrl+C for a crash.
pub fn keep_from_terminal(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// `exit` gets the status that the process should end with. Closing the console counts too.
pub fn on_interrupt(exit: fn(i32)) {
    static EXIT: OnceLock<fn(i32)> = OnceLock::new();
    extern "system" fn handle(_event: u32) -> BOOL {
        EXIT.wait()(130);
        true.into()
    }
    EXIT.get_or_init(|| exit);
    // SAFETY: the handler lasts as long as the process.
    unsafe { SetConsoleCtrlHandler(Some(handle), true.into()) };
}

/// A crash then ends the process at once, where Windows would hold it for a dialog or a debugger.
pub fn crash_without_dialogs() {
    extern "system" fn end_process(_: *const EXCEPTION_POINTERS) -> i32 {
        EXCEPTION_EXECUTE_HANDLER
    }
    // SAFETY: the filter lasts as long as the process.
    unsafe {
        SetUnhandledExceptionFilter(Some(end_process));
        // A driver may replace the filter, or abort, which goes past it.
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    }
}

/// Every other way to exit calls each loaded library, and so would wait for a driver that hangs.
pub fn exit_at_once() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    unreachable!("the process has ended")
}

/// Returns what was stdout. Whatever is printed from now on goes to stderr.
pub fn take_stdout() -> io::Result<File> {
    let taken = io::stdout().as_handle().try_clone_to_owned()?;
    // SAFETY: both handles are open, and the type is that of C's function.
    unsafe {
        // Each C library closes the old handle, whose number might by then belong to something else.
        let protection = HANDLE_FLAG_PROTECT_FROM_CLOSE;
        SetHandleInformation(io::stdout().as_raw_handle(), protection, protection);
        for library in C_LIBRARIES.iter() {
            let dup2 = library.get::<extern "C" fn(c_int, c_int) -> c_int>(b"_dup2").map_err(io::Error::other)?;
            if dup2(2, 1) < 0 {
                return Err(io::Error::other("stdout cannot be redirected"));
            }
        }
        // A driver may bring a C library of its own, which asks for this when it is loaded.
        SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle());
    }
    Ok(taken.into())
}

pub fn flush_c_streams() {
    for library in C_LIBRARIES.iter() {
        // SAFETY: the type is that of C's function, for which a null stream means all of them.
        if let Ok(fflush) = unsafe { library.get::<extern "C" fn(*mut c_void) -> c_int>(b"fflush") } {
            fflush(ptr::null_mut());
        }
    }
}

/// Windows has no low limit on handles.
pub fn allow_many_files() -> usize {
    usize::MAX
}

pub fn is_out_of_files(error: &io::Error) -> bool {
    const ERROR_TOO_MANY_OPEN_FILES: i32 = 4;
    error.raw_os_error() == Some(ERROR_TOO_MANY_OPEN_FILES)
}

/// A file here has its room on the disk as soon as it has its length.
pub fn untouched_bytes(_: &File) -> u64 {
    0
}

/// Each user has a temporary folder of their own.
pub fn private_temporary_folder() -> io::Result<PathBuf> {
    let folder = std::env::temp_dir().join("greyscope-cache");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// It stays in memory while there is room, and ends with the last process that holds it.
pub fn create_temporary(path: &Path) -> io::Result<File> {
    let flags = FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE;
    File::options().read(true).write(true).create_new(true).custom_flags(flags).open(path)
}

/// Several threads may read and write one file through it. Unlike on Unix, it moves the file's own position.
pub trait FileAt {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<usize>;

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;

    fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match self.read_at(&mut bytes[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}

impl FileAt for File {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
        self.seek_read(bytes, offset)
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match self.seek_write(&bytes[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}
