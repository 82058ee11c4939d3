//! Upscales and filters greyscale images with OpenCL.
//!
//! A job takes a few names, which are all exported here. The window and the command line use the same ones.
//!
//! ```no_run
//! use greyscope::{Catalog, Control, Engine, FileImage, Launcher, Options, Picture, Recipe};
//!
//! # fn main() -> greyscope::Result<()> {
//! let options = Options::default();
//! // Drivers run in processes of their own, which the Greyscope program provides.
//! let launcher = Launcher { program: "/usr/bin/greyscope".into(), ..Launcher::for_this_process()? };
//! let engine = Engine::new(Catalog::discover(launcher, options.timeout, || {}));
//! let image = FileImage { picture: Picture::open("cells.tif".as_ref())?.into(), index: 0 };
//! let recipe = Recipe { steps: vec!["median:z=1".parse()?, "project".parse()?] };
//!
//! let result = engine.process(std::sync::Arc::new(image), &recipe, &options)?;
//! let pixels = result.read(result.info().extent.whole(), &Control::default())?;
//! println!("{} with {:?}", pixels.region().extent(), result.report().notices());
//! # Ok(())
//! # }
//! ```
//!
//! `Batch` does the same from files to files, and `Comparison` times it on each device. The Python package, in
//! `python/`, is an example of a client with a `Source` and workers of its own.
//!
//! Each of the modules below uses only those above it.

pub mod error;

pub mod control;

// Only the command line handles signals, and only with the window does it close a console.
#[cfg_attr(not(all(feature = "cli", feature = "app")), allow(dead_code, unused_imports))]
mod platform;

pub mod picture;

pub mod formats;

pub mod source;

pub mod opencl;

pub mod devices;

pub mod user_kernel;

pub mod steps;

pub mod engine;

#[cfg(feature = "figure")]
pub mod figure;

#[cfg(feature = "app")]
pub mod app;

#[cfg(feature = "cli")]
pub mod cli;

pub use control::Control;
pub use devices::{Catalog, DeviceChoice, Launcher};
pub use engine::{Batch, Comparison, Engine, Notice, Options, Processed, Report};
pub use error::{Error, Result};
pub use formats::Picture;
pub use picture::{Axis, Block, Extent, Info, Region, SampleType};
pub use source::{Access, FileImage, Footprint, MemoryImage, Source};
pub use steps::{Recipe, Step};
