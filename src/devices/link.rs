//! One device in use: its worker, replaced whenever it fails, the programs it has proved, and its record.

mod side_by_side;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cache::{Entry, ProgramCache, program_key};
use super::worker::{Worker, out_of_turn};
use super::{Catalog, Device, Halt, Kind, Printed, Timeout};
use crate::opencl::{Failure, KernelFacts, KernelLimits, Outcome, Plan, Program, Reason, Reply, Request};

use side_by_side::IdleHelpers;
pub use side_by_side::{Delivery, Order};

const POCL_PLATFORM: &str = "Portable Computing Language";
const FAILURES_BEFORE_SETTING_ASIDE: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Build {
    /// What the compiler said.
    pub log: String,
    /// Until the program had passed its known-answer test: some drivers finish compiling at the first launch.
    pub time: Duration,
    pub from_cache: bool,
}

/// Users' kernels get a worker of their own, which they are free to wreck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trust {
    BuiltIn,
    User,
}

/// When a program's binary is fetched for the cache.
///
/// PoCL on a CPU compiles each kernel a second time to give a binary, which nearly doubles a first run. Without one, it
/// finds the program in its own cache, but only after some 40 ms of preprocessing in every new worker.
#[derive(Clone, Copy, PartialEq)]
enum Export {
    AtOnce,
    /// It is left to later links, each of which fetches one binary that the cache lacks.
    Later,
}

pub struct Link {
    catalog: Arc<Catalog>,
    device: Device,
    trust: Trust,
    cache: Option<ProgramCache>,
    worker: Option<Worker>,
    /// The programs in the present worker, by key.
    builds: HashMap<String, Build>,
    descriptions: HashMap<String, Arc<KernelFacts>>,
    /// Failures in a row, and the last of them. A program's are under its key, so that it disables no other.
    failures: HashMap<Option<String>, (u32, Failure)>,
    bypass_cache: bool,
    export: Export,
    /// Whether it may still fetch a binary that an earlier link left for later.
    may_catch_up: bool,
    idle_helpers: IdleHelpers,
}

impl Link {
    pub fn new(catalog: Arc<Catalog>, device: Device, trust: Trust) -> Self {
        let cache = catalog.launcher().cache_folder.clone().map(|folder| ProgramCache { folder });
        Self {
            catalog,
            device,
            trust,
            cache,
            worker: None,
            builds: HashMap::new(),
            descriptions: HashMap::new(),
            failures: HashMap::new(),
            bypass_cache: false,
            export: Export::AtOnce,
            may_catch_up: true,
            idle_helpers: IdleHelpers::default(),
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Gives a device that was set aside another chance.
    pub fn forgive(&mut self) {
        self.failures.clear();
    }

    /// The worker ends too, since the probe may have left it in any state.
    pub fn give_up_tensor_cores(&mut self) {
        self.device.failed_tensor_probe = true;
        self.disconnect();
    }

    /// From now on, programs are compiled from source.
    pub fn rebuild(&mut self) {
        self.forgive();
        self.builds.clear();
        self.bypass_cache = true;
    }

    /// Makes sure of a live worker with the device open.
    pub fn connect(&mut self, timeout: Timeout) -> Result<(), Halt> {
        self.refuse_if_set_aside(None)?;
        if self.worker.as_mut().is_some_and(Worker::is_alive) {
            return Ok(());
        }
        self.disconnect();
        let opened = self.catalog.worker_for(&self.device, timeout).and_then(|worker| {
            self.worker = Some(worker);
            self.ask(Request::Open(self.device.index), "starting", timeout)
        });
        self.record(None, opened.as_ref().err());
        opened.map(drop)
    }

    /// Ends the worker with whatever it has in hand, and returns what its driver printed.
    pub fn disconnect(&mut self) -> Printed {
        self.builds.clear();
        self.descriptions.clear();
        self.idle_helpers.take();
        self.worker.take().map_or(Printed::default(), |mut worker| {
            worker.stop();
            worker.take_printed()
        })
    }

    /// Returns the key of the program, which is built and has passed `prove`. `build` is filled in either way.
    pub fn prepare(
        &mut self,
        name: &str,
        program: &Program,
        timeout: Timeout,
        build: &mut Build,
        prove: &dyn Fn(&mut Self, &str) -> Result<(), Halt>,
    ) -> Result<String, Halt> {
        let key = program_key(&self.device.facts, program);
        if let Some(known) = self.builds.get(&key) {
            *build = known.clone();
            return Ok(key);
        }
        self.refuse_if_set_aside(Some(&key))?;
        let cached = self.cache.as_ref().filter(|_| !self.bypass_cache).and_then(|cache| cache.load(&key));
        let lacks_binary = cached.as_ref().is_some_and(|entry| entry.binary.is_empty());
        let start = Instant::now();
        let built = self.build(name, &key, program, cached, timeout, build);
        if built.is_ok() && self.trust == Trust::BuiltIn {
            self.obey_group_limits(name, &key, timeout)?;
        }
        let result = built.and_then(|()| prove(self, &key));
        build.time = start.elapsed();
        if let (Err(Halt::Failed(failure)), Some(cache), true) = (&result, &self.cache, build.from_cache) {
            cache.remove(&key);
            if failure.reason == Reason::Build {
                self.bypass_cache = true;
                return self.prepare(name, program, timeout, build, prove);
            }
        }
        self.record(Some(key.clone()), result.as_ref().err());
        result?;
        self.builds.insert(key.clone(), build.clone());
        if !build.from_cache {
            self.store(&key, &build.log, timeout)?;
        } else if lacks_binary && self.may_catch_up {
            self.may_catch_up = false;
            self.store(&key, &build.log, timeout)?;
        }
        Ok(key)
    }

    fn build(
        &mut self,
        name: &str,
        key: &str,
        program: &Program,
        cached: Option<Entry>,
        timeout: Timeout,
        build: &mut Build,
    ) -> Result<(), Halt> {
        let (cached_log, binary) = cached.map(|entry| (entry.log, entry.binary)).unzip();
        build.from_cache = binary.is_some();
        let binary = binary.filter(|binary| !binary.is_empty());
        let mut program = program.clone();
        if self.trust == Trust::User && program.module.is_empty() {
            // A driver that finds the source in its own cache gives no log, and so no warnings.
            program.source += &format!("// {}\n", fastrand::u64(..));
        }
        let request = Request::Build { key: key.into(), program, binary };
        let Reply::Built { log, succeeded } = self.ask(request, &format!("building {name}"), timeout)? else {
            return Err(out_of_turn());
        };
        build.log = cached_log.unwrap_or(log);
        if succeeded {
            return Ok(());
        }
        let mut detail = format!("could not build {name}");
        // A user is shown the whole log, so the cause is not said twice.
        if self.trust == Trust::BuiltIn {
            let cause = build.log.lines().find(|line| line.contains("error")).or(build.log.lines().next());
            detail += &format!(": {}", cause.unwrap_or_default().trim().trim_end_matches('.'));
        }
        Err(Failure::new(Reason::Build, detail).into())
    }

    /// A kernel that needs many registers may be allowed smaller work-groups than its device is. The device's limit
    /// is then lowered to the kernel's, so that the program can be made again with groups that fit.
    fn obey_group_limits(&mut self, name: &str, key: &str, timeout: Timeout) -> Result<(), Halt> {
        for limits in self.limits(key, timeout)? {
            let required = limits.required_group.map_or(1, |sides| sides.iter().product());
            if !limits.allows(required) {
                let facts = &mut self.device.facts;
                facts.largest_group = facts.largest_group.min(1 << limits.largest_group.ilog2());
                let detail = format!("allows {name} work-groups of {}, and not of {required}", limits.largest_group);
                return Err(Failure::new(Reason::Capability, detail).into());
            }
        }
        Ok(())
    }

    /// Does the work, and does it again whenever one of its programs has turned out to need smaller work-groups.
    pub fn with_groups_that_fit<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T, Halt>) -> Result<T, Halt> {
        loop {
            let limit = self.device.facts.largest_group;
            let result = work(self);
            if result.is_ok() || self.device.facts.largest_group == limit {
                return result;
            }
        }
    }

    fn store(&mut self, key: &str, log: &str, timeout: Timeout) -> Result<(), Halt> {
        let Some(cache) = &self.cache else { return Ok(()) };
        if self.export == Export::Later {
            cache.store(key, &Entry { log: log.into(), binary: Vec::new() }).ok();
            return Ok(());
        }
        let binary = self.binary(key, timeout).inspect_err(|_| self.cache = None)?;
        if let Some(cache) = self.cache.as_ref().filter(|_| !binary.is_empty()) {
            cache.store(key, &Entry { log: log.into(), binary }).ok();
        }
        Ok(())
    }

    /// For so many programs that have to be compiled together.
    fn export_for(&self, programs: usize) -> Export {
        let compiles_again = self.device.kind == Kind::Cpu && self.device.facts.platform == POCL_PLATFORM;
        if compiles_again && programs > 1 { Export::Later } else { Export::AtOnce }
    }

    /// The program's binary, which is empty if the driver gives none.
    fn binary(&mut self, key: &str, timeout: Timeout) -> Result<Vec<u8>, Halt> {
        match self.ask(Request::Binary { key: key.into() }, "exporting a program", timeout) {
            Ok(Reply::Binary(binary)) => Ok(binary),
            Ok(_) | Err(Halt::Failed(Failure { reason: Reason::Error, .. })) => Ok(Vec::new()),
            Err(halt) => Err(halt),
        }
    }

    fn limits(&mut self, key: &str, timeout: Timeout) -> Result<Vec<KernelLimits>, Halt> {
        match self.ask(Request::Limits { key: key.into() }, "describing a program", timeout)? {
            Reply::Limits(limits) => Ok(limits),
            _ => Err(out_of_turn()),
        }
    }

    /// For a program that `prepare` has built.
    pub fn describe(&mut self, key: &str, timeout: Timeout) -> Result<Arc<KernelFacts>, Halt> {
        if !self.descriptions.contains_key(key) {
            let facts = KernelFacts { kernels: self.limits(key, timeout)?, binary: self.binary(key, timeout)? };
            self.descriptions.insert(key.into(), Arc::new(facts));
        }
        Ok(self.descriptions[key].clone())
    }

    /// Runs an untrusted plan, and also returns what it printed.
    pub fn run_alone(&mut self, plan: Plan, timeout: Timeout) -> Result<(Outcome, Printed), Halt> {
        self.worker().forget_printed();
        self.submit(plan);
        Ok((self.collect(timeout, &|_| {})?, self.worker().take_printed()))
    }

    /// Queues a plan. Each has its outcome from `collect`, in order.
    pub fn submit(&mut self, plan: Plan) {
        self.worker().send(Request::Run(plan));
    }

    /// Meanwhile, `progress` is told what share of the plan's launches have finished.
    pub fn collect(&mut self, timeout: Timeout, progress: &dyn Fn(f32)) -> Result<Outcome, Halt> {
        match self.worker().receive_with_progress("running a kernel", timeout, progress)? {
            Reply::Ran(outcome) => Ok(outcome),
            _ => Err(out_of_turn()),
        }
    }

    /// Notes how the device's tiles ended.
    pub fn record_job(&mut self, halt: Option<&Halt>) {
        match halt {
            None => drop(self.failures.remove(&None)),
            halt => self.record(None, halt),
        }
    }

    /// Notes how a program's work ended, or with none, the device's.
    pub fn record(&mut self, program: Option<String>, halt: Option<&Halt>) {
        // Too little memory says more about the job than about the device. A user wants to see a kernel's failure
        // again, unless that means another wait.
        let counts =
            |reason| if self.trust == Trust::User { reason == Reason::Timeout } else { reason != Reason::Memory };
        match halt {
            Some(Halt::Failed(failure)) if counts(failure.reason) => {
                let count = self.failures.get(&program).map_or(0, |(count, _)| *count);
                self.failures.insert(program, (count + 1, failure.clone()));
            }
            None if program.is_some() => drop(self.failures.remove(&program)),
            _ => {}
        }
    }

    pub fn refuse_if_set_aside(&self, program: Option<&str>) -> Result<(), Failure> {
        match self.failures.get(&program.map(String::from)) {
            Some((FAILURES_BEFORE_SETTING_ASIDE.., last)) => {
                Err(Failure::new(last.reason, format!("is set aside after failing twice: it {}", last.detail)))
            }
            _ => Ok(()),
        }
    }

    fn ask(&mut self, request: Request, doing: &str, timeout: Timeout) -> Result<Reply, Halt> {
        self.worker().send(request);
        self.worker().receive(doing, timeout)
    }

    fn worker(&mut self) -> &mut Worker {
        self.worker.as_mut().expect("connected first")
    }
}
