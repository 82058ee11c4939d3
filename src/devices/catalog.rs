//! Discovery: every driver is asked in a process of its own, and its devices appear as soon as it answers.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use super::drivers::{Driver, find_drivers};
use super::worker::{CANCEL_INTERVAL, Worker};
use super::{Device, DeviceChoice, Fallback, Halt, Launcher, Patience};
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// The best first, and `builtin` last.
    pub devices: Vec<Device>,
    pub broken_drivers: Vec<BrokenDriver>,
    pub unanswered_drivers: usize,
}

struct State {
    listing: Listing,
    /// The process that listed a driver's devices goes on to run the first of them that is used.
    idle_workers: HashMap<String, Worker>,
}

pub struct Catalog {
    launcher: Launcher,
    drivers: Vec<Driver>,
    state: Mutex<State>,
    changed: Condvar,
}

impl Catalog {
    /// Returns at once. A driver has at most `timeout` to answer, and `on_change` is called after each.
    pub fn discover(launcher: Launcher, timeout: Duration, on_change: impl Fn() + Clone + Send + 'static) -> Arc<Self> {
        let catalog = Arc::new(Self::asking(find_drivers(&launcher.environment), launcher));
        for index in 0..catalog.drivers.len() {
            let (catalog, on_change) = (catalog.clone(), on_change.clone());
            thread::spawn(move || {
                catalog.ask(&catalog.drivers[index], timeout.min(LONGEST_SILENCE));
                on_change();
            });
        }
        catalog
    }

    /// For work that needs no OpenCL device.
    pub fn without_drivers(launcher: Launcher) -> Arc<Self> {
        Arc::new(Self::asking(Vec::new(), launcher))
    }

    fn asking(drivers: Vec<Driver>, launcher: Launcher) -> Self {
        let listing =
            Listing { devices: vec![Device::builtin()], broken_drivers: Vec::new(), unanswered_drivers: drivers.len() };
        let state = Mutex::new(State { listing, idle_workers: HashMap::new() });
        Self { launcher, drivers, state, changed: Condvar::new() }
    }

    fn ask(&self, driver: &Driver, timeout: Duration) {
        let answer = Worker::start(&self.launcher, driver, Patience { timeout, cancel: &AtomicBool::new(false) });
        let State { listing, idle_workers } = &mut *self.state.lock().unwrap();
        match answer {
            Ok((worker, listed)) => {
                let name = format!("The {} driver", driver.name);
                for failure in listed.failures {
                    listing.broken_drivers.push(BrokenDriver { name: name.clone(), failure });
                }
                let found = listed
                    .devices
                    .into_iter()
                    .enumerate()
                    .map(|(index, facts)| Device::new(&driver.name, index, facts));
                let found: Vec<Device> = found.collect();
                if found.iter().any(|device| device.objection().is_none()) {
                    idle_workers.insert(driver.name.clone(), worker);
                }
                listing.devices.extend(found);
                listing.devices.sort_by_key(Device::rank);
            }
            Err(Halt::Failed(failure)) => {
                listing.broken_drivers.push(BrokenDriver { name: format!("The {} driver", driver.name), failure });
                listing.broken_drivers.sort_by(|a, b| a.name.cmp(&b.name));
            }
            Err(Halt::Cancelled) => unreachable!("nothing cancels discovery"),
        }
        listing.unanswered_drivers -= 1;
        self.changed.notify_all();
    }

    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    /// What is known so far.
    pub fn listing(&self) -> Listing {
        self.state.lock().unwrap().listing.clone()
    }

    /// Waits until no further answer could change what `choice` picks. Returns what is known if cancelled.
    pub fn listing_for(&self, choice: &DeviceChoice, cancel: &AtomicBool) -> Listing {
        let mut state = self.state.lock().unwrap();
        while state.listing.unanswered_drivers > 0
            && !choice.is_usable_id_in(&state.listing)
            && !cancel.load(Ordering::Relaxed)
        {
            state = self.changed.wait_timeout(state, CANCEL_INTERVAL).unwrap().0;
        }
        state.listing.clone()
    }

    pub fn full_listing(&self, cancel: &AtomicBool) -> Listing {
        self.listing_for(&DeviceChoice::Auto, cancel)
    }

    /// A worker whose list has `device` in the place where it was found.
    pub(super) fn worker_for(&self, device: &Device, patience: Patience) -> Result<Worker, Halt> {
        let idle = self.state.lock().unwrap().idle_workers.remove(&device.driver);
        if let Some(mut worker) = idle
            && worker.is_alive()
        {
            return Ok(worker);
        }
        let driver =
            self.drivers.iter().find(|driver| driver.name == device.driver).expect("it came from this catalog");
        let (worker, listed) = Worker::start(&self.launcher, driver, patience)?;
        if listed.devices.get(device.index).is_none_or(|facts| facts.name != device.facts.name) {
            return Err(Failure::new(Reason::Error, "is no longer listed by its driver").into());
        }
        Ok(worker)
    }
}
