//! The parent's end of a worker process. Nothing here waits without a deadline.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::Printed;
use super::drivers::Driver;
use crate::error::{Error, Result as ProgramResult};
use crate::opencl::{
    DeviceFacts, END_OF_PRINTING, Failure, Reason, Reply, Request, WORKER_COMMAND, read_message, write_message,
};
use crate::platform;

pub(super) const CANCEL_INTERVAL: Duration = Duration::from_millis(20);
/// A wait that overruns by more than this was suspended, with the job or the whole computer. That is not silence.
const LONGEST_TICK: Duration = Duration::from_millis(100);
const LONGEST_DEATH: Duration = Duration::from_millis(500);
const LONGEST_PRINTING: Duration = Duration::from_millis(500);

/// How workers are started.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// The Greyscope binary, or another program that calls `opencl::serve`.
    pub program: PathBuf,
    /// What such a program needs before the argument that makes it a worker.
    pub arguments: Vec<OsString>,
    pub environment: HashMap<OsString, OsString>,
    /// Where built programs are kept between runs, if anywhere.
    pub cache_folder: Option<PathBuf>,
}

impl Launcher {
    pub fn for_this_process() -> ProgramResult<Self> {
        let program = std::env::current_exe()
            .map_err(|error| Error::Failed(format!("Cannot find Greyscope's own program file: {error}.")))?;
        let mut environment: HashMap<OsString, OsString> = std::env::vars_os().collect();
        let mut cache_home = dirs::cache_dir().filter(|folder| is_writable(folder));
        // A cluster's node may have no home that can be written to, and PoCL does not start without a cache.
        if cache_home.is_none()
            && let Ok(folder) = platform::private_temporary_folder()
        {
            environment.insert("XDG_CACHE_HOME".into(), folder.clone().into());
            cache_home = Some(folder);
        }
        let cache_folder = cache_home.map(|folder| folder.join("greyscope/programs"));
        Ok(Self { program, arguments: Vec::new(), environment, cache_folder })
    }
}

fn is_writable(folder: &Path) -> bool {
    fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).is_ok()
}

/// Why a wait for a device ended early.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Failed(Failure),
    Cancelled,
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// When a wait for a worker is given up.
#[derive(Clone, Copy)]
pub struct Timeout<'a> {
    /// How long the worker may be silent.
    pub length: Duration,
    pub cancel: &'a AtomicBool,
}

/// What a driver has.
pub struct Listed {
    pub devices: Vec<DeviceFacts>,
    /// Of those of its platforms that could not list their devices.
    pub failures: Vec<Failure>,
}

pub struct Worker {
    child: Option<Child>,
    requests: Sender<Request>,
    replies: Receiver<Reply>,
    printed: Arc<Mutex<Printed>>,
    /// Gets a message for each end of printing, and closes when the worker does.
    printing_ends: Receiver<()>,
}

impl Worker {
    /// Starts a worker that sees only this driver, and has it list its devices.
    pub fn start(launcher: &Launcher, driver: &Driver, timeout: Timeout) -> Result<(Self, Listed), Halt> {
        let cannot_start = |error: io::Error| {
            let cause =
                if platform::is_out_of_files(&error) { platform::OUT_OF_FILES.into() } else { error.to_string() };
            Failure::new(Reason::Error, format!("could not be given a process: {cause}"))
        };
        let mut command = Command::new(&launcher.program);
        command.args(&launcher.arguments).arg(WORKER_COMMAND).env_clear().envs(&launcher.environment);
        let _until_listed = driver.hide_others_from(&mut command).map_err(cannot_start)?;
        let mut worker = Self::spawn(command).map_err(cannot_start)?;
        worker.send(Request::List);
        match worker.receive("listing its devices", timeout)? {
            Reply::Devices(devices, failures) => Ok((worker, Listed { devices, failures })),
            _ => Err(out_of_turn()),
        }
    }

    fn spawn(mut command: Command) -> io::Result<Self> {
        platform::keep_from_terminal(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let mut child = command.spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) = pipes else { unreachable!("all three are piped") };

        let (requests, outgoing) = mpsc::channel::<Request>();
        thread::spawn(move || outgoing.iter().try_for_each(|request| write_message(&mut stdin, &request)));
        let (incoming, replies) = mpsc::channel();
        thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            while read_message(&mut stdout).is_ok_and(|reply| incoming.send(reply).is_ok()) {}
        });
        let printed = Arc::new(Mutex::new(Printed::default()));
        let sink = printed.clone();
        let (ended, printing_ends) = mpsc::sync_channel(1);
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = stderr.read(&mut chunk) {
                for part in chunk[..length].split(|&byte| byte == END_OF_PRINTING) {
                    sink.lock().unwrap().add_bytes(part);
                }
                if chunk[..length].contains(&END_OF_PRINTING) {
                    ended.try_send(()).ok();
                }
            }
        });
        Ok(Self { child: Some(child), requests, replies, printed, printing_ends })
    }

    /// Never blocks. A worker that has died shows when its reply is awaited.
    pub fn send(&self, request: Request) {
        self.requests.send(request).ok();
    }

    pub fn receive(&mut self, doing: &str, timeout: Timeout) -> Result<Reply, Halt> {
        self.receive_with_progress(doing, timeout, &|_| {})
    }

    /// `progress` is told what share of a plan's launches have finished.
    pub fn receive_with_progress(
        &mut self,
        doing: &str,
        timeout: Timeout,
        progress: &dyn Fn(f32),
    ) -> Result<Reply, Halt> {
        let mut silence = Duration::ZERO;
        while !timeout.cancel.load(Ordering::Relaxed) {
            let start = Instant::now();
            let received = self.replies.recv_timeout(CANCEL_INTERVAL);
            silence += start.elapsed().min(LONGEST_TICK);
            match received {
                Ok(Reply::Progress(share)) => {
                    silence = Duration::ZERO;
                    progress(share);
                }
                Ok(Reply::Failed(failure)) => return Err(failure.into()),
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Timeout) if silence < timeout.length => {}
                Err(RecvTimeoutError::Timeout) => {
                    let detail = format!("was silent for {} s while {doing}", timeout.length.as_secs_f64());
                    return Err(Failure::new(Reason::Timeout, detail).into());
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let how = self.stop().map_or(String::new(), |status| format!(" ({status})"));
                    return Err(Failure::new(Reason::Crash, format!("crashed while {doing}{how}")).into());
                }
            }
        }
        Err(Halt::Cancelled)
    }

    pub fn is_alive(&mut self) -> bool {
        self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)))
    }

    pub fn forget_printed(&self) {
        self.printing_ends.try_recv().ok();
        *self.printed.lock().unwrap() = Printed::default();
    }

    /// For after an untrusted plan, or after `stop`.
    pub fn take_printed(&self) -> Printed {
        self.printing_ends.recv_timeout(LONGEST_PRINTING).ok();
        std::mem::take(&mut *self.printed.lock().unwrap())
    }

    /// Kills the worker and sees it die, so that it writes no more to shared memory.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        let child = self.child.as_mut()?;
        let start = Instant::now();
        child.kill().ok();
        while start.elapsed() < LONGEST_DEATH && matches!(child.try_wait(), Ok(None)) {
            thread::sleep(Duration::from_millis(1));
        }
        child.try_wait().ok()?
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().ok();
            // A GPU driver can take seconds to let its process go.
            thread::spawn(move || child.wait());
        }
    }
}

pub(super) fn out_of_turn() -> Halt {
    Failure::new(Reason::Error, "answered out of turn").into()
}
