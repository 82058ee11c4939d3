//! Builds several programs at once. Most drivers compile one at a time in a process, so further workers help, and
//! hand what they have built to the link's own worker through the cache.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::{Build, Export, Link};
use crate::devices::cache::program_key;
use crate::devices::worker::Worker;
use crate::devices::{Halt, Kind, Timeout};
use crate::opencl::Program;

/// Each holds a compiler in memory, and a context on the device.
const MOST_WORKERS: usize = 4;
const LONGEST_IDLING: Duration = Duration::from_secs(5);

type Proof<'a> = dyn Fn(&mut Link, &str) -> Result<(), Halt> + Sync + 'a;

/// What `Link::prepare` takes.
pub struct Order<'a> {
    pub name: &'a str,
    pub program: Program,
    pub prove: Box<Proof<'a>>,
}

/// What `Link::prepare` gives.
pub struct Delivery {
    /// The order's place.
    pub index: usize,
    pub build: Build,
    pub key: Result<String, Halt>,
}

/// The programs that no cache has, shared by the workers that compile them.
struct Queue<'a> {
    orders: &'a [Order<'a>],
    state: Mutex<QueueState>,
    announce: &'a (dyn Fn(&[&str]) + Sync),
}

/// Orders are known by their places.
struct QueueState {
    waiting: Vec<usize>,
    in_hand: Vec<usize>,
    delivered: Vec<Option<Delivery>>,
}

/// The workers of helpers, kept for a recipe's next pass. PoCL spends half a second on a worker's first program.
#[derive(Default)]
pub(super) struct IdleHelpers {
    workers: Arc<Mutex<Vec<Worker>>>,
}

impl IdleHelpers {
    fn keep(&mut self, workers: Vec<Worker>) {
        if workers.is_empty() {
            return;
        }
        self.workers = Arc::new(Mutex::new(workers));
        let kept = Arc::downgrade(&self.workers);
        thread::spawn(move || {
            thread::sleep(LONGEST_IDLING);
            if let Some(workers) = kept.upgrade() {
                workers.lock().unwrap().clear();
            }
        });
    }

    pub(super) fn take(&self) -> Vec<Worker> {
        std::mem::take(&mut self.workers.lock().unwrap())
    }
}

impl Link {
    /// As `prepare` for each order. If one fails, some others may have no delivery.
    ///
    /// `announce` is told the names of those that are being compiled, whenever that changes.
    pub fn prepare_all(
        &mut self,
        orders: &[Order],
        timeout: Timeout,
        announce: &(dyn Fn(&[&str]) + Sync),
    ) -> Vec<Delivery> {
        let keys: Vec<String> = orders.iter().map(|order| program_key(&self.device.facts, &order.program)).collect();
        let mut waiting: Vec<usize> = (0..orders.len()).rev().collect();
        waiting.retain(|&index| self.must_compile(&keys[index]) && !keys[..index].contains(&keys[index]));
        let helper_count = self.helpers_for(waiting.len());
        self.export = self.export_for(waiting.len());
        if self.export == Export::Later {
            self.may_catch_up = false;
        }
        let state = QueueState { waiting, in_hand: Vec::new(), delivered: orders.iter().map(|_| None).collect() };
        let queue = Queue { orders, state: Mutex::new(state), announce };
        self.compile_with_helpers(&queue, helper_count, timeout);
        self.export = Export::AtOnce;

        let has_failed = queue.has_failed();
        let compiled = queue.state.into_inner().unwrap().delivered;
        // After a failure the worker may be gone or stuck, so nothing more is asked of it.
        if has_failed {
            return compiled.into_iter().flatten().collect();
        }
        let mut deliveries: Vec<Delivery> = Vec::new();
        for (index, compiled) in compiled.into_iter().enumerate() {
            let mut delivery = self.deliver(orders, index, timeout);
            // What a helper compiled is reported as compiled, although this worker had it from the cache.
            if let (Some(compiled), Ok(key)) = (compiled, &delivery.key) {
                self.builds.insert(key.clone(), compiled.build.clone());
                delivery.build = compiled.build;
            }
            let has_failed = delivery.key.is_err();
            deliveries.push(delivery);
            if has_failed {
                break;
            }
        }
        deliveries
    }

    fn must_compile(&self, key: &str) -> bool {
        let is_cached = !self.bypass_cache && self.cache.as_ref().is_some_and(|cache| cache.has(key));
        !is_cached && !self.builds.contains_key(key)
    }

    fn helpers_for(&self, programs: usize) -> usize {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        if self.cache.is_none() || self.bypass_cache {
            0
        } else {
            programs.min(cores).min(MOST_WORKERS).saturating_sub(1)
        }
    }

    fn compile_with_helpers(&mut self, queue: &Queue, helper_count: usize, timeout: Timeout) {
        if helper_count == 0 {
            return self.compile_from(queue, timeout);
        }
        let mut workers = self.idle_helpers.take();
        let mut helpers = Vec::new();
        for _ in 0..helper_count {
            let failures = self.failures.clone();
            let helper = Self::new(self.catalog.clone(), self.device.clone(), self.trust);
            helpers.push(Self { failures, export: self.export, worker: workers.pop(), ..helper });
        }
        thread::scope(|scope| {
            for helper in &mut helpers {
                scope.spawn(|| match helper.connect(timeout) {
                    Ok(()) => helper.compile_from(queue, timeout),
                    // A device may allow only one process. The link's own worker then does it all.
                    Err(_) => drop(helper.disconnect()),
                });
            }
            self.compile_from(queue, timeout);
        });
        for helper in helpers {
            workers.extend(helper.worker);
            let facts = &mut self.device.facts;
            facts.largest_group = facts.largest_group.min(helper.device.facts.largest_group);
            for (program, (count, failure)) in helper.failures {
                if program.is_some() && self.failures.get(&program).is_none_or(|(known, _)| *known < count) {
                    self.failures.insert(program, (count, failure));
                }
            }
        }
        // On a GPU they would hold memory that the job may need. One that was cancelled may still be at work.
        if self.device.kind == Kind::Cpu && !queue.has_failed() {
            self.idle_helpers.keep(workers);
        }
    }

    fn compile_from(&mut self, queue: &Queue, timeout: Timeout) {
        while let Some(index) = queue.take() {
            queue.finish(self.deliver(queue.orders, index, timeout));
        }
    }

    fn deliver(&mut self, orders: &[Order], index: usize, timeout: Timeout) -> Delivery {
        let order = &orders[index];
        let mut build = Build::default();
        let key = self.prepare(order.name, &order.program, timeout, &mut build, &order.prove);
        Delivery { index, build, key }
    }
}

impl Queue<'_> {
    fn take(&self) -> Option<usize> {
        let mut state = self.state.lock().unwrap();
        let index = state.waiting.pop()?;
        state.in_hand.push(index);
        self.announce(&state);
        Some(index)
    }

    fn finish(&self, delivery: Delivery) {
        let index = delivery.index;
        let mut state = self.state.lock().unwrap();
        if delivery.key.is_err() {
            state.waiting.clear();
        }
        state.delivered[index] = Some(delivery);
        state.in_hand.retain(|other| *other != index);
        self.announce(&state);
    }

    fn has_failed(&self) -> bool {
        self.state.lock().unwrap().delivered.iter().flatten().any(|delivery| delivery.key.is_err())
    }

    fn announce(&self, state: &QueueState) {
        let mut names: Vec<&str> = state.in_hand.iter().map(|&index| self.orders[index].name).collect();
        names.dedup();
        (self.announce)(&names);
    }
}
