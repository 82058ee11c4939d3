//! The worker process: it answers requests until its parent goes away.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use opencl3::device::Device;

use super::facts::list_devices;
use super::runner::{Runner, Started, While};
use super::{Failure, Outcome, Plan, Reason, Reply, Request, read_message, write_message};
use crate::platform;

/// The hidden first argument that makes the binary a worker.
pub const WORKER_COMMAND: &str = "__worker";

/// Follows all that the kernels of an untrusted plan printed.
pub const END_OF_PRINTING: u8 = 0;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

pub fn serve() -> io::Result<()> {
    // Drivers and kernels print to stdout, so the replies take that pipe for themselves.
    let replies = platform::take_stdout()?;
    platform::crash_without_dialogs();

    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        while read_message(&mut io::stdin()).is_ok_and(|request| sender.send(request).is_ok()) {}
        platform::exit_at_once()
    });

    let mut worker = Worker { replies: Replies::new(replies), devices: Vec::new(), runner: None, under_way: None };
    loop {
        // A plan is left under way only while the next is already waiting.
        let request = match requests.try_recv() {
            Ok(request) => request,
            Err(_) => {
                worker.finish_plan()?;
                let Ok(request) = requests.recv() else { return Ok(()) };
                request
            }
        };
        worker.answer(request)?;
    }
}

struct Replies {
    pipe: File,
    last_sent: Instant,
}

impl Replies {
    fn new(pipe: File) -> Self {
        Self { pipe, last_sent: Instant::now() }
    }

    fn send(&mut self, reply: Result<Reply, Failure>) -> io::Result<()> {
        self.last_sent = Instant::now();
        write_message(&mut self.pipe, &reply.unwrap_or_else(Reply::Failed))
    }

    fn show_progress(&mut self, share: f32) {
        if self.last_sent.elapsed() > PROGRESS_INTERVAL {
            self.send(Ok(Reply::Progress(share))).ok();
        }
    }
}

struct Worker {
    replies: Replies,
    devices: Vec<Device>,
    runner: Option<Runner>,
    /// A plan whose kernels are running, and which has had no reply yet.
    under_way: Option<Started>,
}

impl Worker {
    fn answer(&mut self, request: Request) -> io::Result<()> {
        if !matches!(&request, Request::Run(plan) if plan.overlaps) {
            self.finish_plan()?;
        }
        let reply = match request {
            Request::List => self.list(),
            Request::Open(index) => self.open(index),
            Request::Build { key, program, binary } => opened(&mut self.runner).build(key, &program, binary.as_deref()),
            Request::Binary { key } => opened(&mut self.runner).binary(&key).map(Reply::Binary),
            Request::Limits { key } => opened(&mut self.runner).limits(&key).map(Reply::Limits),
            Request::Run(plan) => return self.start_plan(plan),
        };
        self.replies.send(reply)
    }

    fn list(&mut self) -> Result<Reply, Failure> {
        #[cfg(windows)]
        if let Some(library) = std::env::var_os(super::DRIVER_VARIABLE) {
            super::windows_loader::load_only(&library)?;
        }
        let (found, failures) = list_devices().while_("listing its devices")?;
        let (devices, facts) = found.into_iter().unzip();
        self.devices = devices;
        Ok(Reply::Devices(facts, failures))
    }

    fn open(&mut self, index: usize) -> Result<Reply, Failure> {
        let device = self.devices.get(index).ok_or(Failure::new(Reason::Error, "is no longer there"))?;
        self.runner = Some(Runner::open(*device)?);
        Ok(Reply::Opened)
    }

    /// The plan before it is downloaded while this one's kernels run.
    fn start_plan(&mut self, plan: Plan) -> io::Result<()> {
        let overlaps = plan.overlaps;
        let is_untrusted = plan.is_untrusted;
        let started = opened(&mut self.runner).start(plan, &mut |share| self.replies.show_progress(share));
        self.finish_plan()?;
        match started {
            Ok(started) => {
                self.under_way = Some(started);
                if overlaps { Ok(()) } else { self.finish_plan() }
            }
            Err(failure) => self.reply_to_plan(is_untrusted, Err(failure)),
        }
    }

    fn finish_plan(&mut self) -> io::Result<()> {
        let Some(started) = self.under_way.take() else { return Ok(()) };
        let is_untrusted = started.plan.is_untrusted;
        let outcome = opened(&mut self.runner).finish(started, &mut |share| self.replies.show_progress(share));
        self.reply_to_plan(is_untrusted, outcome)
    }

    fn reply_to_plan(&mut self, is_untrusted: bool, outcome: Result<Outcome, Failure>) -> io::Result<()> {
        if is_untrusted {
            platform::flush_c_streams();
            io::stderr().write_all(&[END_OF_PRINTING]).ok();
        }
        self.replies.send(outcome.map(Reply::Ran))
    }
}

fn opened(runner: &mut Option<Runner>) -> &mut Runner {
    runner.as_mut().expect("the parent opens a device first")
}
