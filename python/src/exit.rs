//! An interpreter that shuts down ends the threads that are still in it, which aborts the process if they are Rust's.
//! So the jobs of daemon threads, such as Dask's, are kept out of Python from then on.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// The thread that shuts the interpreter down. Its own jobs go on, since later exit handlers may have some.
static EXITING_THREAD: OnceLock<ThreadId> = OnceLock::new();
static THREADS_IN_PYTHON: AtomicUsize = AtomicUsize::new(0);

/// For a thread of the job that `caller` began. Once another thread shuts the interpreter down, it never returns.
pub fn enter_python<T>(caller: ThreadId, work: impl FnOnce(Python) -> T) -> T {
    THREADS_IN_PYTHON.fetch_add(1, SeqCst);
    let result = EXITING_THREAD.get().is_none_or(|&exiting| exiting == caller).then(|| Python::attach(work));
    THREADS_IN_PYTHON.fetch_sub(1, SeqCst);
    result.unwrap_or_else(|| {
        loop {
            thread::park();
        }
    })
}

#[pyfunction]
pub fn prepare_for_exit(py: Python) {
    EXITING_THREAD.get_or_init(|| thread::current().id());
    let start = Instant::now();
    while THREADS_IN_PYTHON.load(SeqCst) > 0 && start.elapsed() < LONGEST_WAIT {
        py.detach(|| thread::sleep(Duration::from_millis(1)));
    }
}
