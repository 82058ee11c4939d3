//! What a running job shares with whoever watches it: its progress, and the wish to stop it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::error::{Error, Result};

#[derive(Default)]
pub struct Control {
    wishes: Arc<Wishes>,
    progress: Arc<Progress>,
    /// The names of the steps whose programs are being compiled.
    compiling: Arc<Mutex<String>>,
}

#[derive(Default)]
struct Wishes {
    is_cancelled: AtomicBool,
    is_superseded: AtomicBool,
}

#[derive(Default)]
struct Progress {
    /// From 0 to 1.
    done: Mutex<f64>,
    /// The work that this is a part of, and its share of that.
    whole: Option<(Arc<Progress>, f64)>,
}

impl Control {
    /// For a part of the work, which is this share of it. The part stops when the whole does.
    pub fn part(&self, share: f64) -> Self {
        let progress = Progress { done: Mutex::new(0.0), whole: Some((self.progress.clone(), share)) };
        Self { wishes: self.wishes.clone(), progress: Arc::new(progress), compiling: self.compiling.clone() }
    }

    /// Stops the job at once, even if that costs a worker.
    pub fn cancel(&self) {
        self.wishes.is_cancelled.store(true, Relaxed);
    }

    /// Stops the job after the build or tiles in hand, which keeps its worker warm for the next.
    pub fn supersede(&self) {
        self.wishes.is_superseded.store(true, Relaxed);
    }

    pub fn cancel_flag(&self) -> &AtomicBool {
        &self.wishes.is_cancelled
    }

    pub fn is_wanted(&self) -> bool {
        !self.wishes.is_cancelled.load(Relaxed) && !self.wishes.is_superseded.load(Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_wanted() { Ok(()) } else { Err(Error::Cancelled) }
    }

    /// From 0 to 1.
    pub fn progress(&self) -> f32 {
        self.progress.done.lock().unwrap().clamp(0.0, 1.0) as f32
    }

    /// Such as "Compiling median and resize", while that holds the job up.
    pub fn compiling(&self) -> Option<String> {
        let names = self.compiling.lock().unwrap();
        (!names.is_empty()).then(|| format!("Compiling {names}"))
    }

    pub(crate) fn set_compiling(&self, names: &[&str]) {
        *self.compiling.lock().unwrap() = names.join(" and ");
    }

    pub(crate) fn set_progress(&self, done: usize, total: usize) {
        let fraction = done as f64 / total as f64;
        let mut change = fraction - std::mem::replace(&mut *self.progress.done.lock().unwrap(), fraction);
        let mut part = &self.progress;
        while let Some((whole, share)) = &part.whole {
            change *= share;
            *whole.done.lock().unwrap() += change;
            part = whole;
        }
    }

    pub(crate) fn finish(&self) {
        self.set_progress(1, 1);
    }
}
