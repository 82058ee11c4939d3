//! The native half of the Python package. Arrays, their axes and Dask are left to the other half, in `greyscope/`.

mod engine;
mod errors;
mod exit;
mod image;
mod interrupt;
mod job;
mod pixels;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::engine::{devices, serve};
    #[pymodule_export]
    use crate::exit::prepare_for_exit;
    #[pymodule_export]
    use crate::image::Image;
    #[pymodule_export]
    use crate::job::Job;
    #[pymodule_export]
    use crate::pixels::Pixels;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
