//! Every kernel against its reference, on every pixel. The cases are seeded, and drawn from the declarations.

use std::sync::Arc;

use fastrand::Rng;
use greyscope::engine::{Control, Engine, Options, SelfTest, describe_result};
use greyscope::picture::{Info, Plane, SampleType, Size};
use greyscope::steps::{Declaration, Domain, NumberKind, STEPS, ScheduleKind, Step, Value};

use crate::support::*;

const AWKWARD_SIZES: [(usize, usize); 7] = [(1, 1), (1, 37), (43, 1), (2, 3), (17, 9), (64, 48), (151, 67)];

/// A network's reference is too slow for these sizes, and its layers' gains make no tolerance: it has its own tests.
fn is_plain(declaration: &Declaration) -> bool {
    !["super-resolve", "denoise", "kernel"].contains(&declaration.name)
}

/// The steps that mean nothing on a single page have tests of their own too.
fn suits_a_page(declaration: &Declaration) -> bool {
    is_plain(declaration) && !["project", "reslice", "align", "drizzle"].contains(&declaration.name)
}

fn plain_steps() -> Vec<&'static Declaration> {
    STEPS.iter().copied().filter(|step| suits_a_page(step)).collect()
}

fn examples() -> Vec<Step> {
    let page = Info::new(Size::new(9, 9).into(), SampleType::U8);
    let fits = |step: &Step| is_plain(step.declaration) && describe_result(&recipe(&step.to_string()), &page).is_ok();
    SelfTest::steps().into_iter().filter(fits).collect()
}

/// Those that fit an image of this size.
fn examples_for(input: &Plane) -> Vec<Step> {
    let fits = |step: &Step| step.name() != "bin" || input.size().width.min(input.size().height) >= 3;
    examples().into_iter().filter(fits).collect()
}

/// The contract: 1 count for integers, 1e-4 of the magnitude times the gain for floats, and exact for ranks.
fn assert_matches_reference(engine: &Engine, input: &Arc<Plane>, steps: &str, options: &Options) {
    let (got, report) = compute(engine, input, steps, options);
    let (expected, expected_report) = reference(input, steps, options.output_type);
    let gain = engine.process(page_image(input), &recipe(steps), options).unwrap().gain(&Control::default()).unwrap();
    let (least, most) = input.summary().range();
    let tolerance = match gain {
        None => 0.0,
        Some(_) if got.sample_type().is_integer() => 1.0,
        Some(gain) => 1e-4 * gain * most.max(-least),
    };
    let what = format!("{steps} on {} {} with {options:?}", input.size(), input.sample_type());
    assert_within(&got, &expected, tolerance, &what);
    assert!(tolerance > 0.0 || report.notices() == expected_report.notices(), "{what}: {:?}", report.notices());
}

/// Some parameters keep their defaults. Numbers lean to the low end, where the references are quick.
fn random_step(declaration: &'static Declaration, input: &Plane, random: &mut Rng) -> String {
    if declaration.name == "bin" && input.size().width.min(input.size().height) < 2 {
        return "bin:factor=1".into();
    }
    loop {
        let mut step = Step::with_defaults(declaration);
        for (parameter, value) in step.values_mut() {
            *value = match &parameter.domain {
                _ if random.u8(..4) == 0 => parameter.default.clone(),
                Domain::Number { usual, kind, .. } => {
                    let (usual, whole) = (kind.slider(usual, input.summary().range()), *kind == NumberKind::Whole);
                    let number = usual.start()
                        + (usual.end() - usual.start()).min(if whole { 200.0 } else { f64::MAX })
                            * random.f64().powi(3);
                    Value::Number(if whole { number.round() } else { number })
                }
                Domain::Choice(words) => Value::Choice(words[random.usize(..words.len())]),
                Domain::Text(_) => parameter.default.clone(),
                Domain::Switch => Value::Switch(random.bool()),
            };
        }
        let text = step.to_string();
        if text.parse::<Step>().is_ok()
            && describe_result(&recipe(&text), &Info::of_plane(input))
                .is_ok_and(|result| result.extent.pixel_count() <= 30_000.max(4 * input.size().area()))
        {
            return text;
        }
    }
}

fn every_step_matches_on_pocl(sample_type: SampleType) {
    let (sandbox, mut random) = (Sandbox::pocl(), Rng::with_seed(sample_type as u64));
    let (engine, options) = (sandbox.engine(), on_device("pocl:0"));
    for (width, height) in AWKWARD_SIZES {
        let input = noise(width, height, sample_type, random.u64(..));
        let by_chance: Vec<String> =
            plain_steps().repeat(2).iter().map(|step| random_step(step, &input, &mut random)).collect();
        for step in examples_for(&input).iter().map(Step::to_string).chain(by_chance) {
            assert_matches_reference(&engine, &input, &step, &options);
        }
    }
    // These limits cut the first image into rows, and the second into columns as well.
    for ((width, height), memory) in [((211, 307), 96 << 10), ((5003, 21), 64 << 10)] {
        let input = noise(width, height, sample_type, 7);
        // A hundredfold shrink needs more memory than this, and so does a table with a bin for each 16-bit level.
        let is_too_large = |step: &Step| {
            width > 1000 && step.to_string().contains("width")
                || step.name() == "clahe" && sample_type != SampleType::U8
        };
        for step in examples().iter().filter(|step| !is_too_large(step)) {
            // One square of a wide median sorts in about 50 KiB, and deconvolve's many blurs add up to a wide margin.
            let memory = match step.name() {
                "median" if step.to_string() == "median:radius=11" => 2 * memory,
                "deconvolve" => 4 * memory,
                _ => memory,
            };
            assert_matches_reference(
                &engine,
                &input,
                &step.to_string(),
                &Options { memory: Some(memory), ..options.clone() },
            );
        }
    }
}

#[test]
fn every_step_matches_on_u8() {
    every_step_matches_on_pocl(SampleType::U8);
}

#[test]
fn every_step_matches_on_u16() {
    every_step_matches_on_pocl(SampleType::U16);
}

#[test]
fn every_step_matches_on_i16() {
    every_step_matches_on_pocl(SampleType::I16);
}

#[test]
fn every_step_matches_on_f32() {
    every_step_matches_on_pocl(SampleType::F32);
}

#[test]
fn tiles_and_schedules_leave_no_seam_in_a_chain() {
    let (sandbox, input) = (Sandbox::pocl(), noise(333, 205, SampleType::U16, 5));
    let (engine, chain) = (sandbox.engine(), "median gaussian:sigma=1.5 scale-up2 unsharp:sigma=2");
    for schedule in [Some(ScheduleKind::Cpu), Some(ScheduleKind::Gpu)] {
        let options = Options { schedule, ..on_device("pocl:0") };
        assert_matches_reference(&engine, &input, chain, &options);
        let (whole, whole_report) = compute(&engine, &input, chain, &options);
        for memory in [Some(1 << 20), Some(100 << 10)] {
            let (tiled, report) = compute(&engine, &input, chain, &Options { memory, ..options.clone() });
            assert_within(&tiled, &whole, 0.0, &format!("{schedule:?} in {memory:?}"));
            assert_eq!(report.notices(), whole_report.notices());
        }
    }
}

#[test]
fn wide_windows_match_under_both_schedules() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    let steps = [
        "median:radius=4",
        "median:radius=7",
        "median:radius=13",
        "median:radius=50",
        "erode:radius=41,shape=disk",
        "bilateral:sigma=9",
        "bilateral:sigma=16.1",
    ];
    for (step, schedule) in
        steps.iter().flat_map(|step| [(step, Some(ScheduleKind::Cpu)), (step, Some(ScheduleKind::Gpu))])
    {
        for input in [noise(67, 70, SampleType::F32, 1), noise(2111, 3, SampleType::F32, 2)] {
            assert_matches_reference(&engine, &input, step, &Options { schedule, ..on_device("pocl:0") });
        }
    }
}

/// Smaller tiles would multiply the first step's work by the second one's margin, so one tile has to do.
#[test]
fn a_heavy_step_before_a_wide_one_goes_in_several_launches() {
    let sandbox = Sandbox::pocl().with("POCL_MAX_PTHREAD_COUNT", "2");
    let engine = sandbox.engine();
    let input = noise(300, 280, SampleType::F32, 1);
    let heavy = "bilateral:sigma=35,range=1e5";
    let (together, report) = compute(&engine, &input, &format!("{heavy} box:radius=300"), &on_device("pocl:0"));
    assert!(report.attempts[0].launch_count > 3, "{} launches", report.attempts[0].launch_count);
    let first = compute(&engine, &input, heavy, &on_device("pocl:0")).0;
    assert_within(&together, &compute(&engine, &first, "box:radius=300", &on_device("pocl:0")).0, 0.0, "in one run");
}

/// Strips that weigh each pair once are as tall as the disk and have its margins, which dwarf a small image.
#[test]
fn a_wide_bilateral_shares_a_small_image_among_many_groups() {
    let sandbox = Sandbox::pocl();
    let input = noise(96, 96, SampleType::F32, 1);
    let report = compute(&sandbox.engine(), &input, "bilateral:sigma=50,range=1e5", &on_device("pocl:0")).1;
    assert!(report.attempts[0].group_count > 2, "{} groups", report.attempts[0].group_count);
}

/// The check of each blur reads back much of the image, so not all of them can be checked.
#[test]
fn hundreds_of_wide_blurs_fit_in_little_memory() {
    let sandbox = Sandbox::pocl();
    let options = Options { memory: Some(48 << 20), ..on_device("pocl:0") };
    let input = noise(256, 256, SampleType::U16, 1);
    let report = compute(&sandbox.engine(), &input, "deconvolve:sigma=13,iterations=150", &options).1;
    assert_eq!(report.device.unwrap().id, "pocl:0");
}

#[test]
fn a_tall_column_is_computed_on_its_side_with_the_same_result() {
    let sandbox = Sandbox::pocl();
    let mut column = noise(2, 5000, SampleType::F32, 1).mapped(SampleType::F32, |value| value).unwrap();
    column.samples_mut::<f32>()[9] = f32::NAN;
    let top = Arc::new(Plane::from_fn(Size::new(2, 300), SampleType::F32, |x, y| column.value(x, y)).unwrap());
    let column = Arc::new(column);
    for step in ["gaussian", "median", "scale-up2", "unsharp", "subtract-background", "levels:black=0,white=9"] {
        let (result, report) = compute(&sandbox.engine(), &column, step, &on_device("pocl:0"));
        // Upright, there is a work-group for every few rows.
        assert!(report.attempts[0].group_count < 400, "{step}: {} groups", report.attempts[0].group_count);
        let expected = reference(&top, step, None).0;
        let start = |plane: &Plane| {
            Plane::from_fn(Size::new(plane.size().width, 200), SampleType::F32, |x, y| plane.value(x, y)).unwrap()
        };
        assert_within(&start(&result), &start(&expected), 1e-4 * column.summary().largest_magnitude(), step);
    }
    let inverted = compute(&sandbox.engine(), &column, "invert invert", &on_device("pocl:0")).0;
    assert_within(&inverted, &column, 1e-4 * column.summary().largest_magnitude(), "inverted twice");
}

/// Whole, a GPU gathers the tables and a CPU joins them. In tiles, both get the host's.
#[test]
fn clahe_matches_wherever_its_tables_are_made() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    let input = noise(601, 403, SampleType::U16, 3).mapped(SampleType::U16, |value| (value / 700.0).powi(2)).unwrap();
    let input = Arc::new(input);
    for step in ["clahe:tiles=1,clip=0", "clahe:tiles=2", "clahe:tiles=3,clip=1.3", "clahe:tiles=4 gaussian"] {
        for (schedule, memory) in
            [ScheduleKind::Cpu, ScheduleKind::Gpu].into_iter().flat_map(|walk| [(walk, None), (walk, Some(1 << 20))])
        {
            let options = Options { schedule: Some(schedule), memory, ..on_device("pocl:0") };
            assert_matches_reference(&engine, &input, step, &options);
        }
    }
}

#[test]
fn an_image_that_several_threads_stage_arrives_whole() {
    let (sandbox, input) = (Sandbox::pocl().with("RAYON_NUM_THREADS", "5"), noise(2503, 1103, SampleType::F32, 4));
    let options = Options { schedule: Some(ScheduleKind::Gpu), memory: Some(40 << 20), ..on_device("pocl:0") };
    assert_matches_reference(&sandbox.engine(), &input, "crop:x=37,y=5", &options);
}

#[test]
fn a_recipe_that_needs_statistics_midway_runs_in_passes() {
    let (sandbox, input) = (Sandbox::pocl(), noise(133, 75, SampleType::U16, 5));
    let (steps, options) =
        ("rotate remove-outliers:sigmas=1 erode invert", Options { memory: Some(32 << 10), ..on_device("pocl:0") });
    assert_within(
        &compute(&sandbox.engine(), &input, steps, &options).0,
        &reference(&input, steps, None).0,
        0.0,
        steps,
    );
}

#[test]
fn a_device_counts_what_it_clips() {
    let (sandbox, input) = (Sandbox::pocl(), noise(75, 31, SampleType::I16, 2));
    let options = Options { output_type: Some(SampleType::U8), ..on_device("pocl:0") };
    let outside =
        values(&reference(&input, "median", None).0).iter().filter(|value| !(0.0..=255.0).contains(*value)).count();
    let notices = sentences(&compute(&sandbox.engine(), &input, "median", &options).1);
    assert!(notices[0].starts_with(&format!("{outside} pixels were clipped")), "{notices:?}");
}

#[test]
fn very_small_and_very_large_floats_keep_their_precision() {
    let (sandbox, input) = (Sandbox::pocl(), noise(40, 20, SampleType::F32, 2));
    let engine = sandbox.engine();
    for factor in [1e-28, 1e28] {
        let scaled = Arc::new(input.mapped(SampleType::F32, |value| value * factor).unwrap());
        for step in ["sobel", "gaussian", "scale-up2", "bilateral", "bilateral:range=1e-30", "bilateral:range=1e38"] {
            assert_matches_reference(&engine, &scaled, step, &on_device("pocl:0"));
        }
        assert_matches_reference(&engine, &scaled, "bilateral:range=3e38", &on_device("pocl:0"));
    }
    let near_the_limit = plane(3, SampleType::F32, &[f32::MIN.into(), f32::MAX.into(), 0.0]);
    let (result, report) = compute(&engine, &near_the_limit, "unsharp", &Options::default());
    assert!(values(&result).iter().all(|value| value.is_finite()));
    assert!(report.fallback_story().unwrap().contains("could overflow"));
}

fn oclgrind_finds_nothing(schedule: ScheduleKind) {
    let sandbox = Sandbox::new().with_oclgrind().with("OCLGRIND_DATA_RACES", "1").with("OCLGRIND_CHECK_API", "1");
    let log = sandbox.path("log");
    let sandbox = sandbox.with("OCLGRIND_LOG", &log);
    let (engine, options) = (sandbox.engine(), Options { schedule: Some(schedule), ..on_device("oclgrind:0") });
    for (index, step) in examples().iter().enumerate() {
        for (turn, (width, height)) in [(1, 1), (83, 19)].into_iter().enumerate() {
            let input = noise(width, height, SampleType::ALL[(index + turn) % 4], 1);
            if examples_for(&input).contains(step) {
                assert_matches_reference(&engine, &input, &step.to_string(), &options);
            }
        }
    }
    // Several groups along a line; lines too long for local memory; and a chain in tiles.
    assert_matches_reference(&engine, &noise(1301, 2, SampleType::U8, 1), "gaussian", &options);
    assert_matches_reference(&engine, &noise(1500, 3, SampleType::U8, 1), "resize:width=5,height=2", &options);
    assert_matches_reference(&engine, &noise(1301, 2, SampleType::F32, 1), "box:radius=14", &options);
    assert_matches_reference(&engine, &noise(2101, 1, SampleType::I16, 1), "dilate:radius=2,shape=disk", &options);
    // Enough work that even a layer's known-answer test is cut into tiles.
    let small = noise(21, 9, SampleType::U8, 1);
    assert_matches_reference(&engine, &small, "super-resolve", &options);
    let in_tiles = Options { memory: Some(24 << 10), ..options };
    assert_matches_reference(&engine, &noise(90, 30, SampleType::U16, 1), "median scale-up2 unsharp", &in_tiles);
    assert_eq!(std::fs::read_to_string(log).unwrap(), "");
}

#[test]
fn oclgrind_finds_no_race_or_stray_access_under_the_gpu_schedule() {
    oclgrind_finds_nothing(ScheduleKind::Gpu);
}

#[test]
fn oclgrind_finds_no_race_or_stray_access_under_the_cpu_schedule() {
    oclgrind_finds_nothing(ScheduleKind::Cpu);
}

/// Flat, on a huge offset, with one extreme pixel, in two levels, tiny, or with holes.
fn awkward_image(random: &mut Rng) -> Arc<Plane> {
    let (width, height, sample_type) = (random.usize(1..120), random.usize(1..70), SampleType::ALL[random.usize(..4)]);
    let (least, most) = if sample_type.is_integer() { sample_type.limits() } else { (-1e9, 1e9) };
    let (kind, special) = (random.u8(..7), random.usize(..width * height));
    let value = |index: usize| match kind {
        0 => most,
        1 => most - 3.0 * random.f64(),
        2 => f64::from(index == special) * most,
        3 => {
            if random.bool() {
                least
            } else {
                most
            }
        }
        4 => random.f64() * 1e-39,
        5 if random.u8(..9) == 0 => f64::NAN,
        _ => least + (most - least) * random.f64(),
    };
    plane(width, sample_type, &(0..width * height).map(value).collect::<Vec<_>>())
}

/// `SOAK_RECIPES=2000` makes this the full soak. `SOAK_VENDORS` names another folder of drivers, whose best is used.
#[test]
fn a_healthy_device_is_never_judged_wrong_and_nothing_leaks() {
    let count: usize = std::env::var("SOAK_RECIPES").map_or(12, |count| count.parse().unwrap());
    let sandbox = std::env::vars()
        .filter(|(name, _)| name == "LD_LIBRARY_PATH")
        .fold(Sandbox::pocl(), |sandbox, (name, value)| sandbox.with(&name, value));
    let sandbox = std::env::var("SOAK_VENDORS")
        .into_iter()
        .fold(sandbox, |sandbox, folder| sandbox.with("OCL_ICD_VENDORS", folder));
    let (engine, mut random, mut most_descriptors) = (sandbox.engine(), Rng::with_seed(11), 0);
    for round in 0..count {
        let input = awkward_image(&mut random);
        let mut steps = String::new();
        for _ in 0..random.usize(1..4) {
            // Each step is drawn to fit what the steps before it give.
            let so_far = reference(&input, &steps, None).0;
            let fits =
                Plane::from_fn(so_far.size(), so_far.sample_type(), |x, y| so_far.value(x, y).max(-1e9)).unwrap();
            steps += &format!(" {}", random_step(random.choice(plain_steps()).unwrap(), &fits, &mut random));
        }
        let output_type = (random.u8(..4) == 0).then(|| SampleType::ALL[random.usize(..4)]);
        let report =
            compute(&engine, &input, &steps, &Options { output_type, allow_fallback: false, ..Options::default() }).1;
        assert_ne!(report.device.unwrap().id, "builtin");
        let [descriptors, kibibytes] = sandbox.use_by_workers();
        most_descriptors = most_descriptors.max(descriptors);
        if (round + 1) % 250 == 0 {
            let [own_descriptors, own_kibibytes] = use_by_process("/proc/self".as_ref());
            println!(
                "{} recipes: worker {descriptors} files, {kibibytes} KiB; parent {own_descriptors} files, {own_kibibytes} KiB",
                round + 1
            );
        }
    }
    assert!(
        (3..16).contains(&most_descriptors) || std::env::var_os("SOAK_VENDORS").is_some(),
        "{most_descriptors} open files"
    );
}
