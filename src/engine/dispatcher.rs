//! Chooses the device for one image's work, and hands the work on when that device fails.

use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use super::block_grid::Room;
use super::pipeline::Pipeline;
use super::records::Records;
use super::user_run::KernelPage;
use super::{DeviceReport, Engine, Notice, Options, attempt, builtin, user_run};
use crate::control::Control;
use crate::devices::{Device, DeviceChoice, Fallback, Halt, Kind, Needs, Trust};
use crate::error::{Error, Result};
use crate::formats::SharedCuts;
use crate::opencl::{Failure, Reason};
use crate::picture::{Block, Region};
use crate::source::BlockLimits;
use crate::steps::{KernelCall, Recipe};

/// One pipeline's work on one region.
pub struct Task<'a> {
    pub pipeline: &'a Pipeline,
    /// They cover what the region needs.
    pub inputs: &'a [Block],
    /// It covers the region.
    pub output: &'a mut Block,
    pub region: Region,
    /// No input value is larger.
    pub largest_magnitude: f64,
}

pub struct Dispatcher {
    pub engine: Engine,
    pub options: Options,
    /// For a result that goes to a store.
    pub shared_cuts: OnceLock<SharedCuts>,
    room_for_blocks: OnceLock<Room>,
    needs: Vec<Needs>,
    has_kernel: bool,
    /// It is held while a task runs, so no task starts on a device that has just failed.
    state: Mutex<State>,
    records: Mutex<Records>,
}

#[derive(Default)]
struct State {
    /// It is chosen when the first task comes.
    device: Option<Device>,
    /// The IDs of the devices that have failed. None of them gets another task of this image.
    failed: Vec<String>,
    /// Whether the present device has finished a task.
    has_delivered: bool,
    /// A device gave wrong pixels after it had delivered others, and those may be wrong where no patch looked.
    must_start_over: bool,
    /// Why no device is left.
    dead_end: Option<Error>,
}

impl Dispatcher {
    pub fn new(engine: Engine, recipe: &Recipe, options: &Options) -> Result<Self> {
        Ok(Self {
            engine,
            options: options.clone(),
            shared_cuts: OnceLock::new(),
            room_for_blocks: OnceLock::new(),
            needs: recipe.needs()?,
            has_kernel: recipe.has_kernel(),
            state: Mutex::default(),
            records: Mutex::default(),
        })
    }

    /// The work then runs on this device or not at all.
    pub fn confined_to(mut self, device: &Device) -> Self {
        self.options.allow_fallback = false;
        self.state.get_mut().unwrap().device = Some(device.clone());
        self
    }

    pub fn block_limits(&self) -> BlockLimits {
        BlockLimits::new(self.options.memory)
    }

    /// Chooses the device, if no task has yet.
    pub fn uses_gpu(&self, control: &Control) -> Result<bool> {
        Ok(self.present_device(control)?.is_some_and(|device| device.kind == Kind::Gpu))
    }

    /// For the blocks of a block operation, on the first device, so that the cuts stay where they are after a fallback.
    pub fn room_for_blocks(&self, control: &Control) -> Result<Room> {
        let device = self.present_device(control)?.unwrap_or_else(Device::builtin);
        Ok(*self.room_for_blocks.get_or_init(|| Room::for_blocks(&device, self.options.memory)))
    }

    fn present_device(&self, control: &Control) -> Result<Option<Device>> {
        let mut state = self.state.lock().unwrap();
        if state.device.is_none() && state.dead_end.is_none() {
            self.choose_first(&mut state, control)?;
        }
        Ok(state.device.clone())
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    /// Whether all results so far must be thrown away. Until that has been asked, tasks end as cancelled.
    pub fn take_must_start_over(&self) -> bool {
        std::mem::take(&mut self.state.lock().unwrap().must_start_over)
    }

    /// Returns how many pixels were clipped. What it has written has been checked.
    pub fn run(&self, pass: usize, task: &mut Task, control: &Control) -> Result<u64> {
        if task.pipeline.stages.is_empty() && task.pipeline.kernel.is_none() {
            return builtin::run(task, control, &mut DeviceReport::new(Device::builtin()))
                .map_err(|_| Error::Cancelled);
        }
        let mut state = self.state.lock().unwrap();
        loop {
            control.check()?;
            if state.must_start_over {
                return Err(Error::Cancelled);
            }
            if let Some(error) = &state.dead_end {
                return Err(error.clone());
            }
            let Some(device) = state.device.clone() else {
                self.choose_first(&mut state, control)?;
                continue;
            };
            match self.attempt(pass, &device, task, control) {
                Ok(clipped) => {
                    self.note_delivery(&mut state, device);
                    return Ok(clipped);
                }
                Err(Halt::Cancelled) => return Err(Error::Cancelled),
                Err(Halt::Failed(failure)) => self.replace(&mut state, device, &failure, control),
            }
        }
    }

    fn choose_first(&self, state: &mut State, control: &Control) -> Result<()> {
        let choice = &self.options.device;
        let listing = self.engine.catalog.listing_for(choice, control.cancel_flag());
        control.check()?;
        let candidate = choice.first(&listing, &self.needs)?;
        if candidate.passed_over.is_empty() && !matches!(choice, DeviceChoice::Named(_)) {
            for driver in &listing.broken_drivers {
                self.records().report.add_notice(Notice::BrokenDriver(driver.fallback()));
            }
        }
        if candidate.device.kind == Kind::Builtin && !choice.is_builtin() && listing.cpu_driver_advice().is_some() {
            self.records().report.add_notice(Notice::NoCpuDriver);
        }
        self.move_on(state, candidate.passed_over, || candidate.device);
        Ok(())
    }

    fn replace(&self, state: &mut State, device: Device, failure: &Failure, control: &Control) {
        if failure.reason == Reason::WrongResult && state.has_delivered && self.options.allow_fallback {
            state.must_start_over = true;
            self.records().report.first_choice.take_if(|first| *first == device);
        }
        state.has_delivered = false;
        if device.kind == Kind::Builtin && failure.reason == Reason::Memory {
            state.dead_end = Some(Error::Failed(format!("{} {}.", device.name(), failure.detail)));
            return;
        }
        state.failed.push(device.id.clone());
        let failed = state.failed.clone();
        let substitute = || self.engine.catalog.full_listing(control.cancel_flag()).substitute(&self.needs, &failed);
        self.move_on(state, vec![Fallback::new(device.name(), failure)], substitute);
    }

    /// Goes on to the next device, after those that did not do the work.
    fn move_on(&self, state: &mut State, fallbacks: Vec<Fallback>, next: impl FnOnce() -> Device) {
        if let Some(fallback) = fallbacks.first().filter(|_| !self.options.allow_fallback) {
            let story = format!("{} Fallback is off, so nothing ran elsewhere.", fallback.detail);
            state.dead_end = Some(Error::NoDevice(story + &self.records().kernel_logs()));
            return;
        }
        for fallback in fallbacks {
            self.records().report.add_fallback(fallback);
        }
        let device = next();
        if device.kind == Kind::Builtin && self.has_kernel {
            state.dead_end = Some(self.no_device_for_kernel());
        }
        state.device = Some(device);
    }

    /// `builtin` cannot take over a user's kernel.
    fn no_device_for_kernel(&self) -> Error {
        let mut records = self.records();
        let has_no_reason_yet = records.report.fallbacks.is_empty();
        for device in self.engine.catalog.listing().devices {
            if (device.kind != Kind::Builtin || has_no_reason_yet)
                && let Err(failure) = device.suits(&self.needs)
            {
                records.report.add_fallback(Fallback::new(device.name(), &failure));
            }
        }
        let reasons: String =
            records.report.fallbacks.iter().map(|fallback| format!("\n{}", fallback.detail)).collect();
        Error::NoDevice(format!("No device could run the steps.{reasons}{}", records.kernel_logs()))
    }

    fn note_delivery(&self, state: &mut State, device: Device) {
        state.has_delivered = true;
        let report = &mut self.records().report;
        if report.fallbacks.is_empty() {
            report.first_choice = Some(device.clone());
        } else {
            report.substitute = Some(device.clone());
        }
        report.device = Some(device);
    }

    fn attempt(
        &self,
        pass: usize,
        device: &Device,
        task: &mut Task,
        control: &Control,
    ) -> std::result::Result<u64, Halt> {
        let mut report = DeviceReport::new(device.clone());
        let start = Instant::now();
        let result = match (device.suits(&self.needs), &task.pipeline.kernel) {
            (Err(failure), _) => Err(failure.into()),
            (Ok(()), Some((call, step))) => self.run_kernel(call, *step, task, control, &mut report),
            (Ok(()), None) if device.kind == Kind::Builtin => builtin::run(task, control, &mut report),
            (Ok(()), None) => {
                let link = self.engine.link(device, Trust::BuiltIn);
                attempt::run(&mut link.lock().unwrap(), task, &self.options, &self.engine.checker, control, &mut report)
            }
        };
        report.timing.total = start.elapsed().saturating_sub(report.timing.setup);
        match &result {
            Ok(_) => self.records().add_attempt(pass, report),
            Err(Halt::Failed(failure)) => {
                self.records().add_attempt(pass, DeviceReport { failure: Some(failure.clone()), ..report })
            }
            Err(Halt::Cancelled) => {}
        }
        result
    }

    /// The task's region is one whole page, and a user's kernel takes that as a plane of its own.
    fn run_kernel(
        &self,
        call: &KernelCall,
        step: usize,
        task: &mut Task,
        control: &Control,
        report: &mut DeviceReport,
    ) -> std::result::Result<u64, Halt> {
        let no_memory = |error| Failure::for_want_of("the kernel's page", error);
        let input = task.inputs[0].cut_to(task.region.with_rect(call.input.whole())).map_err(no_memory)?;
        let link = self.engine.link(&report.device, Trust::User);
        let mut run = |output: &mut Block| {
            let page = KernelPage { input: input.plane(), output: output.plane_mut(), step };
            user_run::run(&mut link.lock().unwrap(), call, page, &self.options, control, report)
        };
        if task.output.region() == task.region {
            return run(task.output);
        }
        let mut page = Block::new(task.region, task.output.sample_type()).map_err(no_memory)?;
        let clipped = run(&mut page)?;
        task.output.copy_from(&page);
        Ok(clipped)
    }
}
