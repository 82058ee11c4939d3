//! The one engine of this process, which keeps its workers from call to call.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use greyscope::devices::Device;
use greyscope::{Catalog, Engine, Error, Launcher, Options};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::interrupt::interruptibly;

/// With the ID of the process that made it.
static ENGINE: OnceLock<(u32, Engine)> = OnceLock::new();

const FORKED: &str = "Greyscope cannot run in a process that was forked from one that had used it. Start processes \
    with multiprocessing.get_context(\"spawn\"), or use threads.";

pub fn engine(py: Python) -> PyResult<&'static Engine> {
    let (owner, engine) = match ENGINE.get() {
        Some(known) => known,
        None => {
            let (program, arguments): (PathBuf, Vec<OsString>) =
                py.import("greyscope._worker")?.call_method0("command")?.extract()?;
            let launcher = Launcher { program, arguments, ..Launcher::for_this_process().map_err(exception)? };
            let discover = || Catalog::discover(launcher, Options::DEFAULT_TIMEOUT, || {});
            ENGINE.get_or_init(|| (std::process::id(), Engine::new(discover())))
        }
    };
    // A forked process has none of its parent's threads, and would write into its parent's shared memory.
    if *owner != std::process::id() {
        return Err(exception(Error::Failed(FORKED.into())));
    }
    Ok(engine)
}

/// It becomes a dictionary.
#[derive(IntoPyObject)]
pub struct Entry {
    id: String,
    name: String,
    kind: String,
    platform: String,
    version: String,
    reason: Option<String>,
}

/// Every device, and a sentence on each driver that is broken.
#[pyfunction]
pub fn devices(py: Python) -> PyResult<(Vec<Entry>, Vec<String>)> {
    let catalog = engine(py)?.catalog();
    let listing = interruptibly(py, |control| Ok(catalog.full_listing(control.cancel_flag())))?;
    let entry = |device: &Device| Entry {
        id: device.id.clone(),
        name: device.name().into(),
        kind: device.kind.to_string().to_lowercase(),
        platform: device.facts.platform.clone(),
        version: device.version(),
        reason: device.objection(),
    };
    let broken = listing.broken_drivers.iter().map(|driver| driver.fallback().detail);
    Ok((listing.devices.iter().map(entry).collect(), broken.collect()))
}

/// Makes this process a worker, until its parent goes away.
#[pyfunction]
pub fn serve() -> PyResult<()> {
    Ok(greyscope::opencl::serve()?)
}
