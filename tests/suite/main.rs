//! One binary holds every test, which keeps linking quick. A missing driver is a failure, never a skip.

mod batches;
mod binding;
mod cache;
mod choice;
mod command_line;
mod damage;
mod definitions;
mod desktop;
mod dicom;
mod faults;
mod file_markers;
mod file_regions;
mod file_safety;
mod file_stacks;
mod fits;
mod fixtures;
mod formats;

mod jobs;
mod kernels;
mod recipes;
mod stack_definitions;
mod stack_jobs;
mod stack_kernels;
mod super_resolve;
mod support;
mod surroundings;
mod tiff_kinds;
mod tiff_meaning;
mod user;
mod user_kernels;
mod vendors;
mod window;
mod workbench;
