//! Upscales and filters greyscale images with OpenCL. Each module uses only those above it.

pub mod error;

pub mod control;

mod platform;

pub mod picture;

pub mod formats;

pub mod source;

pub mod opencl;

pub mod devices;

pub mod user_kernel;

pub mod steps;

pub mod engine;

pub mod app;

pub mod cli;
