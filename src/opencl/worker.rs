//! The worker process: it answers requests until its parent goes away.

use std::io::{self, Write};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use opencl3::device::Device;

use super::facts::list_devices;
use super::runner::{Runner, While};
use super::{Failure, Reason, Reply, Request, read_message, write_message};
use crate::platform;

/// The hidden first argument that makes the binary a worker.
pub const WORKER_COMMAND: &str = "__worker";

/// Follows all that the kernels of an untrusted plan printed.
pub const END_OF_PRINTING: u8 = 0;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

pub fn serve() -> io::Result<()> {
    // Drivers and kernels print to stdout, so the replies take that pipe for themselves.
    let mut replies = platform::copy_of_stdout()?;
    // SAFETY: both descriptors are open, and nothing here owns either.
    if unsafe { libc::dup2(2, 1) } < 0 {
        return Err(io::Error::last_os_error());
    }

    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        while read_message(&mut io::stdin()).is_ok_and(|request| sender.send(request).is_ok()) {}
        // SAFETY: `_exit` has no preconditions. Unlike `exit`, it cannot be held up by a driver that hangs.
        unsafe { libc::_exit(0) }
    });

    let mut state = State::default();
    for request in requests {
        let mut last_progress = Instant::now();
        let mut progress = || {
            if last_progress.elapsed() > PROGRESS_INTERVAL {
                last_progress = Instant::now();
                write_message(&mut replies, &Reply::Progress).ok();
            }
        };
        let reply = state.answer(request, &mut progress).unwrap_or_else(Reply::Failed);
        write_message(&mut replies, &reply)?;
    }
    Ok(())
}

#[derive(Default)]
struct State {
    devices: Vec<Device>,
    runner: Option<Runner>,
}

impl State {
    fn answer(&mut self, request: Request, progress: &mut dyn FnMut()) -> Result<Reply, Failure> {
        match request {
            Request::List => {
                let facts;
                (self.devices, facts) = list_devices().while_("listing its devices")?.into_iter().unzip();
                Ok(Reply::Devices(facts))
            }
            Request::Open(index) => {
                let device = self.devices.get(index).ok_or(Failure::new(Reason::Error, "is no longer there"))?;
                self.runner = Some(Runner::open(*device)?);
                Ok(Reply::Opened)
            }
            Request::Build { key, program, binary } => self.runner().build(key, &program, binary.as_deref()),
            Request::Binary { key } => self.runner().binary(&key).map(Reply::Binary),
            Request::Describe { key, kernel } => self.runner().describe(&key, &kernel).map(Reply::Described),
            Request::Run(plan) => {
                let outcome = self.runner().run(&plan, progress);
                if plan.is_untrusted {
                    // SAFETY: a null stream means all of them.
                    unsafe { libc::fflush(std::ptr::null_mut()) };
                    io::stderr().write_all(&[END_OF_PRINTING]).ok();
                }
                outcome.map(Reply::Ran)
            }
        }
    }

    fn runner(&mut self) -> &mut Runner {
        self.runner.as_mut().expect("the parent opens a device first")
    }
}
