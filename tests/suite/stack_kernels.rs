//! The kernels that work across pages against their references, on every pixel. The cases are seeded.

use std::sync::Arc;

use fastrand::Rng;
use greyscope::engine::{Control, Engine, Options, describe_result};
use greyscope::picture::SampleType::{self, F32, U8, U16};
use greyscope::picture::{Extent, Size};
use greyscope::source::{MemoryImage, Source};
use greyscope::steps::ScheduleKind;

use crate::support::*;

/// As frames, channels, slices, rows and columns.
const AWKWARD_SHAPES: [[usize; 5]; 5] =
    [[1, 1, 2, 1, 1], [3, 2, 5, 7, 19], [7, 1, 1, 9, 33], [3, 1, 19, 3, 131], [1, 3, 6, 37, 1]];

/// Between them, they use every kernel that reads across pages.
const STEPS: [&str; 25] = [
    "gaussian:sigma=1.3,z=0.9",
    "gaussian:sigma=0,t=2.2",
    "box:radius=2,z=3,t=1",
    "erode:radius=3,z=2",
    "close:radius=0,t=1",
    "dilate:radius=3,z=2,t=1,shape=disk",
    "open:radius=0,z=2,shape=disk",
    "median:radius=1,z=1",
    "median:radius=0,t=2",
    "median:radius=2,z=1,t=1",
    "resize:z=2.6",
    "resize:z=0.4,scale=1.5,filter=bicubic",
    "project:method=max",
    "project:method=min,axis=c",
    "project:method=sum,axis=t",
    "project:method=mean",
    "project:method=std",
    "project:method=median",
    "project:method=clipped-mean,sigmas=1",
    "project:method=clipped-mean,sigmas=1,limit=soft",
    "select:z=2..3",
    "reslice select:t=2..3",
    "reslice:from=left",
    "arithmetic:op=divide,with=7",
    "median project:method=median gaussian",
];

/// The contract of a page holds for a stack. Returns whether the steps fit the image.
fn matches_reference(engine: &Engine, input: &Arc<MemoryImage>, steps: &str, options: &Options) -> bool {
    if describe_result(&recipe(steps), input.info()).is_err() {
        return false;
    }
    let got = compute_image(engine, input, steps, options).0;
    let expected = reference_of_stack(input, steps);
    let tolerance =
        match engine.process(input.clone(), &recipe(steps), options).unwrap().gain(&Control::default()).unwrap() {
            None => 0.0,
            Some(_) if got.sample_type().is_integer() => 1.0,
            Some(gain) => 1e-4 * gain * input.block().plane().summary().largest_magnitude(),
        };
    assert_eq!(got.region(), expected.region());
    let what = format!("{steps} on {} {} with {options:?}", input.info().extent, input.info().sample_type);
    assert_within(got.plane(), expected.plane(), tolerance, &what);
    true
}

fn with_holes(image: &MemoryImage, random: &mut Rng) -> Arc<MemoryImage> {
    let Size { width, height } = image.info().extent.page_size();
    let mut pixels = values(image.block().plane());
    let lost_page = random.usize(..image.info().extent.page_count());
    for (index, pixel) in pixels.iter_mut().enumerate() {
        if index / (width * height) == lost_page || index % width < width / 5 && index % 7 < 5 || random.u8(..20) == 0 {
            *pixel = f64::NAN;
        }
    }
    Arc::new(MemoryImage::new(image.info().clone(), plane(width, F32, &pixels)))
}

fn every_step_matches(schedule: ScheduleKind) {
    let (sandbox, mut random) = (Sandbox::pocl(), Rng::with_seed(schedule as u64));
    let (engine, options) = (sandbox.engine(), Options { schedule: Some(schedule), ..on_device("pocl:0") });
    for (index, steps) in STEPS.iter().enumerate() {
        // Each step meets floats and one of the integer types, since a program takes a second to build.
        let integers = SampleType::ALL[(index + schedule as usize) % 3];
        let mut fitted = 0;
        for shape in AWKWARD_SHAPES {
            let floats = noise_stack(shape, F32, random.u64(..));
            for input in [with_holes(&floats, &mut random), floats, noise_stack(shape, integers, random.u64(..))] {
                fitted += usize::from(matches_reference(&engine, &input, steps, &options));
            }
        }
        assert!(fitted >= 6, "{steps} fitted only {fitted} images");
    }
}

#[test]
fn every_step_matches_under_the_cpu_schedule() {
    every_step_matches(ScheduleKind::Cpu);
}

#[test]
fn every_step_matches_under_the_gpu_schedule() {
    every_step_matches(ScheduleKind::Gpu);
}

#[test]
fn tiles_and_blocks_leave_no_seam_along_slices_or_frames() {
    let (sandbox, mut random) = (Sandbox::pocl(), Rng::with_seed(5));
    let engine = sandbox.engine();
    // Pages of two rows and few columns cannot be cut, so every cut is between pages.
    let thin = noise_stack([23, 2, 29, 2, 15], F32, 1);
    let wide = noise_stack([3, 1, 9, 61, 83], F32, 2);
    for input in [with_holes(&thin, &mut random), with_holes(&wide, &mut random), thin, wide] {
        for steps in STEPS.iter().filter(|steps| describe_result(&recipe(steps), input.info()).is_ok()) {
            let whole = compute_image(&engine, &input, steps, &on_device("pocl:0")).0;
            let options = Options { memory: Some(64 << 10), ..on_device("pocl:0") };
            let tiled = compute_image(&engine, &input, steps, &options).0;
            assert_within(tiled.plane(), whole.plane(), 0.0, &format!("{steps} on {}", input.info().extent));
        }
    }
}

#[test]
fn pages_that_travel_together_come_out_as_they_do_alone() {
    let sandbox = Sandbox::pocl();
    let (engine, input) = (sandbox.engine(), noise_stack([2, 2, 3, 21, 37], U16, 4));
    let steps = [
        "median:radius=11",
        "bilateral:range=9000",
        "rotate scale-up2 sobel",
        "clahe:scope=page",
        "band-pass",
        "super-resolve",
        "denoise",
    ];
    for (steps, schedule) in steps.iter().flat_map(|steps| [(steps, ScheduleKind::Cpu), (steps, ScheduleKind::Gpu)]) {
        let options = Options { schedule: Some(schedule), ..on_device("pocl:0") };
        let together = compute_image(&engine, &input, steps, &options).0;
        for page in together.region().pages().step_by(5) {
            let of_page = |block: &greyscope::picture::Block| {
                block.cut_to(greyscope::picture::Region::in_page(page, block.region().rect())).unwrap().plane().clone()
            };
            assert_within(
                &of_page(&together),
                &compute(&engine, &of_page(input.block()), steps, &options).0,
                0.0,
                steps,
            );
        }
    }
}

#[test]
fn long_projections_and_focus_match() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    // So many values are more than local memory holds, and more pages than one launch takes.
    let long = noise_stack([1, 1, 40_001, 1, 17], U8, 1);
    for steps in
        ["project:method=clipped-mean", "project:method=mean", "flip", "box:radius=0,z=1", "median:radius=0,z=1"]
    {
        assert!(matches_reference(&engine, &long, steps, &on_device("pocl:0")));
    }
    // Where two pages are about as sharp, either may win, so each operation is judged by the input that it had.
    let holed = with_holes(&noise_stack([2, 1, 5, 23, 41], F32, 2), &mut Rng::with_seed(1));
    for schedule in [ScheduleKind::Cpu, ScheduleKind::Gpu] {
        let options = Options { schedule: Some(schedule), checks_every_pixel: true, ..on_device("pocl:0") };
        let focused = compute_image(&engine, &holed, "project:method=focus", &options).0;
        assert_eq!(focused.plane().summary().missing, reference_of_stack(&holed, "project").plane().summary().missing);
    }
}

#[test]
fn transfers_that_overlap_kernels_give_the_same_result() {
    let sandbox = Sandbox::pocl();
    let (engine, input) = (sandbox.engine(), noise_stack([1, 1, 9, 1001, 1203], F32, 1));
    let on = |overlaps_transfers: bool| {
        let options = Options { schedule: Some(ScheduleKind::Gpu), overlaps_transfers, ..on_device("pocl:0") };
        compute_image(&engine, &input, "arithmetic:op=divide,with=7", &options).0
    };
    assert!(on(true).plane().bytes() == on(false).plane().bytes());
}

#[test]
fn oclgrind_finds_no_race_or_stray_access_across_pages() {
    let sandbox = Sandbox::new().with_oclgrind().with("OCLGRIND_DATA_RACES", "1").with("OCLGRIND_CHECK_API", "1");
    let log = sandbox.path("log");
    let sandbox = sandbox.with("OCLGRIND_LOG", &log);
    let engine = sandbox.engine();
    let shape = [3, 2, 3, 2, 19];
    let flat = noise_stack([1, 2, 1, 2, 19], U16, 2);
    sandbox.save_stack("flat.tif", &flat, Default::default());
    let with_file = format!("arithmetic:op=divide,with={}", sandbox.path("flat.tif").display());
    for schedule in [ScheduleKind::Gpu, ScheduleKind::Cpu] {
        let options = Options { schedule: Some(schedule), ..on_device("oclgrind:0") };
        for (index, steps) in STEPS.into_iter().chain([&*with_file]).enumerate() {
            let input = noise_stack(shape, SampleType::ALL[(index + schedule as usize) % 4], 1);
            let steps = steps.replace("radius=2,z=1,t=1", "radius=1,z=2,t=1");
            assert!(matches_reference(&engine, &input, &steps, &options), "{steps}");
        }
        let focused = compute_image(&engine, &noise_stack([1, 1, 3, 2, 70], U8, 1), "project:method=focus", &options).0;
        assert_eq!(focused.region().extent(), Extent::of_page(Size::new(70, 2)));
    }
    assert_eq!(std::fs::read_to_string(log).unwrap(), "");
}
