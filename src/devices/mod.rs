//! Which devices there are, which of them should do a job, and the worker processes that drive them.

mod cache;
mod catalog;
mod choice;
mod device;
mod drivers;
mod link;
mod names;
mod needs;
mod printed;
mod speed;
mod worker;

pub use catalog::{BrokenDriver, Catalog, Listing};
pub use choice::{Candidate, DeviceChoice, Fallback};
pub use device::{CPU_DRIVER_ADVICE, Device, Kind};
pub use link::{Build, Delivery, Link, Order, Trust};
pub use needs::{Language, Needs};
pub use printed::Printed;
pub use worker::{Halt, Launcher, Timeout};
