//! Runs work away from the interface thread, and brings back its effect on the state.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use eframe::egui::Context;

use super::state::State;
use crate::devices::Catalog;
use crate::engine::Engine;
use crate::error::{Error, Result};

pub type Update = Box<dyn FnOnce(&mut State) + Send>;
/// It returns whether it ended without a panic.
type EngineWork = Box<dyn FnOnce(&Engine, &Outbox) -> bool + Send>;

#[derive(Clone)]
pub struct Outbox {
    updates: Sender<Update>,
    context: Context,
}

impl Outbox {
    pub fn send(&self, update: impl FnOnce(&mut State) + Send + 'static) {
        self.updates.send(Box::new(update)).ok();
        self.context.request_repaint();
    }

    /// Gives `then` what came of `work`, which is an error if it panicked. Returns whether it did not.
    fn deliver<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T>,
        then: impl FnOnce(&mut State, Result<T>) + Send + 'static,
    ) -> bool {
        let panic = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => {
                self.send(|state| then(state, result));
                return true;
            }
            Err(panic) => panic,
        };
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let cause = cause.unwrap_or("no cause is known");
        let error = Error::Failed(format!("A fault in Greyscope stopped the work ({cause}). No file was harmed."));
        self.send(|state| {
            then(state, Err(error));
            state.recover_from_panic();
        });
        false
    }
}

pub struct Background {
    outbox: Outbox,
    updates: Receiver<Update>,
    engine_work: Sender<EngineWork>,
}

impl Background {
    pub fn new(context: &Context, catalog: Arc<Catalog>) -> Self {
        let (sender, updates) = mpsc::channel();
        let outbox = Outbox { updates: sender, context: context.clone() };
        let (engine_work, queue) = mpsc::channel::<EngineWork>();
        let engine_outbox = outbox.clone();
        thread::spawn(move || {
            let mut engine = Engine::new(catalog.clone());
            for work in queue {
                // A panic may have left the engine's locks poisoned, or a worker halfway through a plan.
                if !work(&engine, &engine_outbox) {
                    engine = Engine::new(catalog.clone());
                }
            }
        });
        Self { outbox, updates, engine_work }
    }

    pub fn next_update(&self) -> Option<Update> {
        self.updates.try_recv().ok()
    }

    pub fn update_before(&self, deadline: Instant) -> Option<Update> {
        self.updates.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()
    }

    pub fn outbox(&self) -> Outbox {
        self.outbox.clone()
    }

    /// On a thread of its own.
    pub fn spawn(&self, work: impl FnOnce(&Outbox) + Send + 'static) {
        let work = |outbox: &Outbox| {
            work(outbox);
            Ok(())
        };
        self.compute(work, State::show_if_error);
    }

    /// The same, for work with an outcome.
    pub fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Outbox) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut State, Result<T>) + Send + 'static,
    ) {
        let outbox = self.outbox.clone();
        thread::spawn(move || outbox.deliver(|| work(&outbox), then));
    }

    /// The engine does one thing at a time, in the order asked.
    pub fn with_engine<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine, &Outbox) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut State, Result<T>) + Send + 'static,
    ) {
        let work = move |engine: &Engine, outbox: &Outbox| outbox.deliver(|| work(engine, outbox), then);
        self.engine_work.send(Box::new(work)).expect("the engine's thread lives as long as the window");
    }
}
