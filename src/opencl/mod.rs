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
mod worker;

pub use facts::{DeviceFacts, IMAGES_FEATURE, Version};
pub use kernel_facts::{KernelFacts, KernelLimits};
pub use messages::{Failure, Reason, Reply, Request, read_message, write_message};
pub use plan::{Argument, Buffer, Channel, Image, Launch, Outcome, Plan, Program, Readback, Rows};
pub use worker::{END_OF_PRINTING, WORKER_COMMAND, serve};
