//! Lets other Python threads run during a job, and Ctrl+C end it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use greyscope::Control;
use pyo3::prelude::*;

use crate::exit::enter_python;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Python handles signals only on the thread that called, so the work gets another.
pub fn interruptibly<T: Send>(py: Python, work: impl FnOnce(&Control) -> PyResult<T> + Send) -> PyResult<T> {
    let caller = thread::current().id();
    let control = &Control::default();
    let (running, ended) = mpsc::channel::<()>();
    py.detach(move || {
        thread::scope(|scope| {
            let thread = scope.spawn(move || {
                let _running = running;
                work(control)
            });
            while ended.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                enter_python(caller, |py| py.check_signals()).inspect_err(|_| control.cancel())?;
            }
            thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        })
    })
}
