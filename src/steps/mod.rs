//! The steps: what each takes, what it computes, and how it is launched.

mod axis;
mod declaration;
mod gaussian;
mod launch;
mod median;
mod operation;
mod recipe;
mod resize;
mod scale_up2;
mod schedule;
mod separable;
mod sobel;
mod step;
mod unsharp;

pub use declaration::{Declaration, Domain, Parameter, Value};
pub use launch::{COLUMN_ALIGNMENT, Kernels, ROW_ALIGNMENT, TALLY_BYTES, Tally, TileLaunches, View};
pub use operation::{Accuracy, Operation, Shape};
pub use recipe::Recipe;
pub use schedule::{Schedule, Walk};
pub use step::Step;

pub static STEPS: &[&Declaration] =
    &[&scale_up2::SCALE_UP2, &resize::RESIZE, &gaussian::GAUSSIAN, &unsharp::UNSHARP, &sobel::SOBEL, &median::MEDIAN];
