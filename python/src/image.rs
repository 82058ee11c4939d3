//! An image whose pixels come from a Python function, so that NumPy deals with strides, byte order and types.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use greyscope::{Access, Block, Control, Error, Extent, Footprint, Info, Region, Source};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::exit::enter_python;
use crate::pixels::{Lengths, Pixels, extent_of, sample_type_of};

#[pyclass(frozen)]
pub struct Image(pub Arc<PythonSource>);

#[pymethods]
impl Image {
    /// `fill` is given the `Pixels` of each region that is wanted.
    #[new]
    fn new(extent: Lengths, chunk: Lengths, code: &str, z_is_depth: bool, fill: Py<PyAny>) -> PyResult<Self> {
        let mut info = Info::new(extent_of(extent), sample_type_of(code)?);
        info.metadata.z_is_depth = z_is_depth;
        let caller = thread::current().id();
        Ok(Self(Arc::new(PythonSource { info, chunk: extent_of(chunk), fill, caller, raised: Mutex::default() })))
    }
}

pub struct PythonSource {
    info: Info,
    chunk: Extent,
    fill: Py<PyAny>,
    caller: ThreadId,
    /// An exception waits here while the job that it has ended unwinds.
    raised: Mutex<Option<PyErr>>,
}

impl PythonSource {
    /// Calls Python from any thread of a job on this image.
    pub fn call(&self, function: &Py<PyAny>, arguments: impl for<'py> PyCallArgs<'py>) -> greyscope::Result<()> {
        enter_python(self.caller, |py| function.call1(py, arguments).map(drop)).map_err(|raised| {
            self.raised.lock().unwrap().get_or_insert(raised);
            Error::Cancelled
        })
    }

    /// What to raise for a job on this image that ended with this error.
    pub fn exception(&self, error: Error) -> PyErr {
        self.raised.lock().unwrap().take().unwrap_or_else(|| exception(error))
    }
}

impl Source for PythonSource {
    fn info(&self) -> &Info {
        &self.info
    }

    fn access(&self) -> Access {
        Access::Direct
    }

    fn chunk(&self) -> Extent {
        self.chunk
    }

    fn read(&self, region: Region, control: &Control) -> greyscope::Result<Block> {
        control.check()?;
        let mut block = Block::new(region, self.info.sample_type)?;
        self.call(&self.fill, (Pixels::to_fill(&mut block),))?;
        Ok(block)
    }

    fn footprint(&self, region: Region, _: &Control) -> greyscope::Result<Footprint> {
        Ok(Footprint::of_chunks(&self.info, self.chunk, region))
    }
}
