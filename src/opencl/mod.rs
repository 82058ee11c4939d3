//! The worker process and its messages. Every OpenCL call is here; it knows no step and no file format.
#![allow(unsafe_code)]

mod buffer_pool;
mod clock;
mod facts;
mod images;
mod kernel_facts;
mod messages;
mod plan;
mod readbacks;
mod runner;
mod staging;
#[cfg(windows)]
mod windows_loader;
mod worker;

pub use facts::{DeviceFacts, IMAGES_FEATURE, Version};
pub use kernel_facts::{KernelFacts, KernelLimits};
pub use messages::{Failure, Reason, Reply, Request, read_message, write_message};
pub use plan::{Argument, Buffer, Channel, Image, Launch, Outcome, Plan, Program, Readback, Rows};
pub use worker::{END_OF_PRINTING, WORKER_COMMAND, serve};

/// Names the library of the one driver that a worker is to load.
#[cfg(windows)]
pub const DRIVER_VARIABLE: &str = "GREYSCOPE_WORKER_DRIVER";
/// Names the library that `opencl3` takes its functions from.
#[cfg(windows)]
pub const LOADER_VARIABLE: &str = "OPENCL_DYLIB_PATH";
