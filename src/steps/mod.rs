//! The steps: what each takes, what it computes, and how it is launched.

mod axis;
mod band_pass;
mod bilateral;
mod box_mean;
mod clahe;
mod clahe_tables;
mod convolve;
mod declaration;
mod deconvolve;
mod gaussian;
mod input;
mod invert;
mod kernel;
mod laplacian;
mod launch;
mod levels;
mod median;
mod median_networks;
mod morphology;
mod network_layer;
mod nl_means;
mod operation;
mod pointwise;
mod rearrange;
mod recipe;
mod remove_outliers;
mod resize;
mod scale_up2;
mod schedule;
mod separable;
mod sobel;
mod sorting_network;
mod square_fold;
mod step;
mod super_resolve;
mod threshold;
mod unsharp;
mod window;

pub use declaration::{Declaration, Domain, NumberKind, Parameter, Value};
pub use input::{Binding, Input, Unbound};
pub use kernel::KernelCall;
pub use launch::{CHANNEL_ALIGNMENT, COLUMN_ALIGNMENT, Kernels, ROW_ALIGNMENT, TALLY_BYTES, Tally, TileLaunches, View};
pub use operation::{Accuracy, Operation, Parts, Shape};
pub use recipe::Recipe;
pub use schedule::{Schedule, Walk};
pub use step::Step;

pub static STEPS: &[&Declaration] = &[
    &scale_up2::SCALE_UP2,
    &resize::RESIZE,
    &super_resolve::SUPER_RESOLVE,
    &gaussian::GAUSSIAN,
    &box_mean::BOX,
    &unsharp::UNSHARP,
    &sobel::SOBEL,
    &laplacian::LAPLACIAN,
    &band_pass::BAND_PASS,
    &convolve::CONVOLVE,
    &median::MEDIAN,
    &morphology::ERODE,
    &morphology::DILATE,
    &morphology::OPEN,
    &morphology::CLOSE,
    &morphology::SUBTRACT_BACKGROUND,
    &remove_outliers::REMOVE_OUTLIERS,
    &bilateral::BILATERAL,
    &nl_means::NL_MEANS,
    &deconvolve::DECONVOLVE,
    &clahe::CLAHE,
    &levels::LEVELS,
    &invert::INVERT,
    &threshold::THRESHOLD,
    &rearrange::CROP,
    &rearrange::ROTATE,
    &rearrange::FLIP,
    &kernel::KERNEL,
];
