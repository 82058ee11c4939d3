//! Runs work away from the interface thread, and brings back its effect on the state.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use eframe::egui::Context;

use super::state::State;
use crate::engine::Engine;

pub type Update = Box<dyn FnOnce(&mut State) + Send>;
type EngineWork = Box<dyn FnOnce(&Engine, &Outbox) + Send>;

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
}

pub struct Background {
    outbox: Outbox,
    updates: Receiver<Update>,
    engine_work: Sender<EngineWork>,
}

impl Background {
    pub fn new(context: &Context, engine: Engine) -> Self {
        let (sender, updates) = mpsc::channel();
        let outbox = Outbox { updates: sender, context: context.clone() };
        let (engine_work, queue) = mpsc::channel::<EngineWork>();
        let engine_outbox = outbox.clone();
        thread::spawn(move || queue.iter().for_each(|work| work(&engine, &engine_outbox)));
        Self { outbox, updates, engine_work }
    }

    pub fn next_update(&self) -> Option<Update> {
        self.updates.try_recv().ok()
    }

    pub fn outbox(&self) -> Outbox {
        self.outbox.clone()
    }

    pub fn spawn(&self, work: impl FnOnce(&Outbox) + Send + 'static) {
        let outbox = self.outbox.clone();
        thread::spawn(move || work(&outbox));
    }

    /// The engine does one thing at a time, in the order asked.
    pub fn with_engine(&self, work: impl FnOnce(&Engine, &Outbox) + Send + 'static) {
        self.engine_work.send(Box::new(work)).expect("the engine's thread lives as long as the window");
    }
}
