//! The steps: what each takes, what it computes, and how it is launched.

mod across_pages;
mod align;
mod arithmetic;
mod axis_weights;
mod background;
mod band_pass;
mod bilateral;
mod bin;
mod binding;
mod block_operation;
mod box_mean;
mod calibrate;
mod clahe;
mod clahe_tables;
mod convolve;
mod convolve_wide;
mod dark_and_gain;
mod declaration;
mod deconvolve;
mod deconvolve_gaussian;
mod denoise;
mod drizzle;
mod drops;
mod ellipsoid;
mod even_noise;
mod flatten;
mod fourier;
mod gaussian;
mod geometry;
mod input;
mod invert;
mod kernel;
mod kernels;
mod laplacian;
mod launch;
mod levels;
mod median;
mod median_across_pages;
mod median_networks;
mod morphology;
mod neighbourhood;
mod network;
mod nl_means;
mod notice;
mod operation;
mod optics;
mod otsu;
mod page_axes;
mod page_maps;
mod page_ranks;
mod parts;
mod pointwise;
mod project;
mod projection;
mod psf;
mod rearrange;
mod recipe;
mod remove_outliers;
mod resize;
mod reslice;
mod richardson_lucy;
mod rotate;
mod scale_up2;
mod schedule;
mod select;
mod separable;
mod set_scale;
mod sideways;
mod sobel;
mod soft_mean;
mod sorting_network;
mod square_fold;
mod statistics;
mod step;
mod super_resolve;
mod survey;
mod threshold;
mod unsharp;
mod view;
mod warp;
mod window;

pub use binding::{Binding, Measured, Scope, Values, Work};
pub use block_operation::{BlockOperation, Observations, Probe, WorkingMemory};
pub use declaration::{Declaration, Domain, NumberKind, Parameter, Purpose, Value};
pub use input::Input;
pub use kernel::KernelCall;
pub use kernels::Kernels;
pub use launch::{COLUMN_ALIGNMENT, FEATURE_ALIGNMENT, ROW_ALIGNMENT, TALLY_BYTES, Tally, TileLaunches};
pub use notice::StepNotice;
pub use operation::{Accuracy, Operation};
pub use parts::{Operand, Parts};
pub use recipe::Recipe;
pub use schedule::{Schedule, ScheduleKind};
pub use step::Step;
pub use super_resolve::tensor_core_probe;
pub use survey::{Findings, Survey, Surveyor};
pub use view::View;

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
    &flatten::FLATTEN,
    &remove_outliers::REMOVE_OUTLIERS,
    &bilateral::BILATERAL,
    &nl_means::NL_MEANS,
    &denoise::DENOISE,
    &deconvolve::DECONVOLVE,
    &clahe::CLAHE,
    &levels::LEVELS,
    &invert::INVERT,
    &threshold::THRESHOLD,
    &geometry::CROP,
    &rotate::ROTATE,
    &geometry::FLIP,
    &bin::BIN,
    &project::PROJECT,
    &select::SELECT,
    &reslice::RESLICE,
    &arithmetic::ARITHMETIC,
    &calibrate::CALIBRATE,
    &align::ALIGN,
    &drizzle::DRIZZLE,
    &set_scale::SET_SCALE,
    &kernel::KERNEL,
];
