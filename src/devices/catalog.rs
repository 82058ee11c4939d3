//! Discovery: every driver is asked in a process of its own, and its devices appear as soon as it answers.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, Weak};
use std::thread;
use std::time::Duration;

use super::drivers::{Driver, find_drivers};
use super::worker::{CANCEL_INTERVAL, Listed, Worker};
use super::{Device, DeviceChoice, Fallback, Halt, Kind, Launcher, Timeout, speed};
use crate::opencl::{Failure, Reason};

/// With the moment it takes to give up, a job waits no more than 10 s for a silent driver.
const LONGEST_SILENCE: Duration = Duration::from_secs(9);

#[derive(Clone, Debug, PartialEq)]
pub struct BrokenDriver {
    /// Such as "The nvidia driver".
    name: String,
    failure: Failure,
}

impl BrokenDriver {
    pub fn fallback(&self) -> Fallback {
        Fallback::new(&self.name, &self.failure)
    }

    pub(super) fn is_pocl(&self) -> bool {
        self.name.to_lowercase().contains("pocl")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// The best first, and `builtin` last.
    pub devices: Vec<Device>,
    pub broken_drivers: Vec<BrokenDriver>,
    /// The last driver counts as unanswered until the GPUs have been ranked.
    pub unanswered_drivers: usize,
    pub has_rusticl_without_gpu: bool,
}

struct State {
    listing: Listing,
    /// The process that listed a driver's devices goes on to run the first of them that is used.
    idle_workers: HashMap<String, Worker>,
    /// One GPU of each model, while they wait to be measured. A job that names its device never has that done.
    unranked: Vec<Device>,
}

impl State {
    fn add_devices(&mut self, driver: &Driver, worker: Worker, listed: Listed) {
        let mut found = Vec::new();
        for (index, facts) in listed.devices.into_iter().enumerate() {
            found.push(Device::new(&driver.name, index, facts));
        }
        if found.iter().any(|device| device.objection().is_none()) {
            self.idle_workers.insert(driver.name.clone(), worker);
        }
        let is_rusticl = driver.library.as_ref().is_some_and(|library| library.to_lowercase().contains("rusticl"));
        if is_rusticl && found.iter().all(|device| device.kind != Kind::Gpu) {
            self.listing.has_rusticl_without_gpu = true;
        }
        self.listing.devices.extend(found);
        self.listing.devices.sort_by_key(Device::rank);
        for failure in listed.failures {
            self.add_failure(driver, failure);
        }
    }

    fn add_failure(&mut self, driver: &Driver, failure: Failure) {
        self.listing.broken_drivers.push(BrokenDriver { name: format!("The {} driver", driver.name), failure });
        self.listing.broken_drivers.sort_by(|a, b| a.name.cmp(&b.name));
    }
}

pub struct Catalog {
    launcher: Launcher,
    drivers: Vec<Driver>,
    timeout: Duration,
    state: Mutex<State>,
    changed: Condvar,
    on_change: Mutex<Box<dyn Fn() + Send>>,
    /// For the threads that it starts.
    this: Weak<Self>,
}

impl Catalog {
    /// Returns at once. A driver has at most `timeout` to answer, and `on_change` is called after each.
    pub fn discover(launcher: Launcher, timeout: Duration, on_change: impl Fn() + Send + 'static) -> Arc<Self> {
        let drivers = find_drivers(&launcher.environment);
        let catalog = Self::new(launcher, drivers, timeout.min(LONGEST_SILENCE), Box::new(on_change));
        for index in 0..catalog.drivers.len() {
            let catalog = catalog.clone();
            thread::spawn(move || catalog.ask(&catalog.drivers[index]));
        }
        catalog
    }

    /// For work that needs no OpenCL device.
    pub fn without_drivers(launcher: Launcher) -> Arc<Self> {
        Self::new(launcher, Vec::new(), LONGEST_SILENCE, Box::new(|| {}))
    }

    fn new(launcher: Launcher, drivers: Vec<Driver>, timeout: Duration, on_change: Box<dyn Fn() + Send>) -> Arc<Self> {
        let listing =
            Listing { devices: vec![Device::builtin()], unanswered_drivers: drivers.len(), ..Listing::default() };
        Arc::new_cyclic(|this| Self {
            launcher,
            drivers,
            timeout,
            state: Mutex::new(State { listing, idle_workers: HashMap::new(), unranked: Vec::new() }),
            changed: Condvar::new(),
            on_change: Mutex::new(on_change),
            this: this.clone(),
        })
    }

    fn ask(&self, driver: &Driver) {
        let timeout = Timeout { length: self.timeout, cancel: &AtomicBool::new(false) };
        let answer = Worker::start(&self.launcher, driver, timeout);
        self.change(|state| {
            match answer {
                Ok((worker, listed)) => state.add_devices(driver, worker, listed),
                Err(Halt::Failed(failure)) => state.add_failure(driver, failure),
                Err(Halt::Cancelled) => unreachable!("nothing cancels discovery"),
            }
            if state.listing.unanswered_drivers == 1 {
                state.unranked = speed::models_to_rank(&state.listing.devices);
            }
            if state.unranked.is_empty() {
                state.listing.unanswered_drivers -= 1;
            }
        });
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock().unwrap());
        self.changed.notify_all();
        self.on_change.lock().unwrap()();
    }

    /// Starts measuring the GPUs, if they wait for that.
    fn start_ranking(&self, state: &mut State) {
        let models = std::mem::take(&mut state.unranked);
        let Some(catalog) = self.this.upgrade().filter(|_| !models.is_empty()) else { return };
        thread::spawn(move || {
            let speeds = speed::of_all(&catalog, &models, catalog.timeout);
            catalog.change(|State { listing, .. }| {
                for device in &mut listing.devices {
                    let model = models.iter().position(|model| speed::is_same_model(model, device));
                    device.speed = model.and_then(|index| speeds[index]);
                }
                listing.devices.sort_by_key(Device::rank);
                listing.unanswered_drivers -= 1;
            });
        });
    }

    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    /// What is known so far.
    pub fn listing(&self) -> Listing {
        let mut state = self.state.lock().unwrap();
        self.start_ranking(&mut state);
        state.listing.clone()
    }

    /// Waits until no further answer could change what `choice` picks. Returns what is known if cancelled.
    pub fn listing_for(&self, choice: &DeviceChoice, cancel: &AtomicBool) -> Listing {
        let mut state = self.state.lock().unwrap();
        while state.listing.unanswered_drivers > 0
            && !choice.is_usable_id_in(&state.listing)
            && !cancel.load(Ordering::Relaxed)
        {
            self.start_ranking(&mut state);
            state = self.changed.wait_timeout(state, CANCEL_INTERVAL).unwrap().0;
        }
        state.listing.clone()
    }

    pub fn full_listing(&self, cancel: &AtomicBool) -> Listing {
        self.listing_for(&DeviceChoice::Auto, cancel)
    }

    /// A worker whose list has `device` in the place where it was found.
    pub(super) fn worker_for(&self, device: &Device, timeout: Timeout) -> Result<Worker, Halt> {
        let idle = self.state.lock().unwrap().idle_workers.remove(&device.driver);
        if let Some(mut worker) = idle
            && worker.is_alive()
        {
            return Ok(worker);
        }
        let driver =
            self.drivers.iter().find(|driver| driver.name == device.driver).expect("it came from this catalog");
        let (worker, listed) = Worker::start(&self.launcher, driver, timeout)?;
        if listed.devices.get(device.index).is_none_or(|facts| facts.name != device.facts.name) {
            return Err(Failure::new(Reason::Error, "is no longer listed by its driver").into());
        }
        Ok(worker)
    }
}
