//! Blocks, regions and sample types in the forms that NumPy knows.

use greyscope::{Axis, Block, Extent, Region, SampleType};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// The length along T, C, Z, Y and X.
pub type Lengths = [usize; 5];
/// The start and the end along each of those.
pub type Ranges = [(usize, usize); 5];

pub fn extent_of(lengths: Lengths) -> Extent {
    Extent::from_fn(|axis| lengths[axis as usize])
}

pub fn lengths_of(extent: Extent) -> Lengths {
    Axis::ALL.map(|axis| extent.along(axis))
}

pub fn region_of(ranges: Ranges) -> Region {
    Region::from_fn(|axis| ranges[axis as usize].0..ranges[axis as usize].1)
}

pub fn ranges_of(region: Region) -> Ranges {
    Axis::ALL.map(|axis| (region.along(axis).start, region.along(axis).end))
}

/// NumPy's code for the type.
pub fn code_of(sample_type: SampleType) -> &'static str {
    match sample_type {
        SampleType::U8 => "u1",
        SampleType::U16 => "u2",
        SampleType::I16 => "i2",
        SampleType::F32 => "f4",
    }
}

pub fn sample_type_of(code: &str) -> PyResult<SampleType> {
    let found = SampleType::ALL.into_iter().find(|&sample_type| code_of(sample_type) == code);
    found.ok_or_else(|| PyValueError::new_err(format!("No sample type has the code {code}.")))
}

/// A block, which `numpy.asarray` takes without a copy. That array keeps this alive, and so the memory.
#[pyclass(frozen)]
pub struct Pixels {
    block: Block,
    address: usize,
    is_read_only: bool,
}

impl Pixels {
    pub fn to_read(block: Block) -> Self {
        Self { address: block.plane().bytes().as_ptr().expose_provenance(), block, is_read_only: true }
    }

    /// Nothing may read the block until Python has filled it.
    pub fn to_fill(block: &mut Block) -> Self {
        let address = block.plane_mut().bytes_mut().as_mut_ptr().expose_provenance();
        Self { address, block: block.clone(), is_read_only: false }
    }
}

#[pymethods]
impl Pixels {
    #[getter]
    fn region(&self) -> Ranges {
        ranges_of(self.block.region())
    }

    #[getter(__array_interface__)]
    fn array_interface<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", PyTuple::new(py, lengths_of(self.block.region().extent()))?)?;
        interface.set_item("typestr", format!("={}", code_of(self.block.sample_type())))?;
        interface.set_item("data", (self.address, self.is_read_only))?;
        Ok(interface)
    }
}
