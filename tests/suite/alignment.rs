//! align and drizzle, on scenes whose motions are known.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use greyscope::engine::{Control, Options, Report, SelfTest, describe_result};
use greyscope::picture::SampleType::{self, F32, U16};
use greyscope::picture::{Axis, Block, Info, Plane, Region};
use greyscope::source::{Access, MemoryImage, Source};
use greyscope::steps::ScheduleKind;

use crate::moving_scenes::*;
use crate::scenes::*;
use crate::support::*;

fn by_reference(input: &Arc<MemoryImage>, steps: &str) -> (Block, Report) {
    compute_image(&engine_without_drivers(), input, steps, &on_device("builtin"))
}

/// Without a margin of an eighth, where not all frames overlap.
fn middle(page: &Plane) -> Vec<f64> {
    let side = page.size().width;
    square(page, side / 8, side / 8, side * 3 / 4)
}

#[test]
fn cells_and_sparse_stars_are_placed_despite_hot_pixels_vignetting_and_fading() {
    let random = &mut Rng::with_seed(1);
    let shifts = [[0.0; 3], [0.4, -0.3, 0.0], [64.0, -64.0, 0.0], [-37.3, 12.6, 0.0]];
    let turns = [[0.0; 3], [0.4, -0.3, 0.2], [11.5, -7.2, 180.0], [-64.0, 40.6, -67.0], [3.3, 0.0, 90.0]];
    for scene in [MovingScene::cells(256, 14, random), MovingScene::stars(256, 20, 1.2, random)] {
        for (moves, steps) in [(&shifts[..], "align"), (&turns, "align:model=rigid")] {
            let frame = |(index, &moved): (usize, &Move)| scene.spoilt_frame(moved, 1.0 - 0.15 * index as f64, random);
            let frames: Vec<Vec<f64>> = moves.iter().enumerate().map(frame).collect();
            let errors = scene.errors(&by_reference(&scene.series(&frames), steps).1, moves);
            assert!(errors.iter().all(|error| error.is_some_and(|error| error < 0.05)), "{steps}: {errors:?}");
        }
    }
}

#[test]
fn a_large_frame_is_found_on_a_small_copy_and_refined_on_its_own_pixels() {
    let random = &mut Rng::with_seed(2);
    let scene = MovingScene::stars(1001, 30, 1.2, random);
    let moves = [[0.0; 3], [-250.2, 130.7, 179.3]];
    let frames = moves.map(|moved| scene.spoilt_frame(moved, 1.0, random));
    let errors = scene.errors(&by_reference(&scene.series(&frames), "align:model=rigid select:t=1").1, &moves);
    assert!(errors[1].is_some_and(|error| error < 0.05), "{errors:?}");
}

#[test]
fn a_frame_that_cannot_be_placed_is_named_and_left_out() {
    let random = &mut Rng::with_seed(3);
    let scene = MovingScene::stars(128, 20, 1.2, random);
    let frames = [
        scene.spoilt_frame([0.0; 3], 1.0, random),
        scene.spoilt_frame([0.0; 3], 0.0, random),
        MovingScene::stars(128, 20, 1.2, random).spoilt_frame([0.0; 3], 1.0, random),
        vec![0.0; 128 * 128],
        scene.spoilt_frame([3.5, 2.0, 0.0], 1.0, random),
    ];
    for model in ["model=shift", "model=rigid", "to=previous"] {
        let (aligned, report) = by_reference(&scene.series(&frames), &format!("align:{model}"));
        assert_eq!(sentences(&report), ["align found no sure match for frame 2, frame 3, frame 4, and left them out."]);
        assert!(report.motions[4].motion.is_some_and(|motion| (motion.x - 3.5).abs() < 0.05));
        let pages: Vec<f64> = values(aligned.plane());
        assert_eq!(pages[..128 * 128], frames[0], "the first frame is not touched");
        assert!(pages[128 * 128..4 * 128 * 128].iter().all(|value| value.is_nan()));
        // The last frame's scene lay further right and down.
        assert!(aligned.plane().value(0, 4 * 128).is_finite() && aligned.plane().value(125, 4 * 128).is_nan());
    }
    let (combined, report) = by_reference(&scene.series(&frames), "align project:method=mean");
    assert_eq!((report.combination.unwrap().frames, combined.plane().summary().missing), (2, 0));
}

/// Adds a satellite's trail, which passes so far below the middle of the page.
fn add_trail(frame: &mut [f64], side: usize, below: f64, slope: f64) {
    let from_middle = |place: usize| place as f64 - side as f64 / 2.0;
    for (index, pixel) in frame.iter_mut().enumerate() {
        *pixel += 10_000.0 * spot(from_middle(index / side) - below - slope * from_middle(index % side), 0.0, 1.3);
    }
}

#[test]
fn satellites_mislead_neither_where_their_trails_cross_nor_where_they_run_side_by_side() {
    for seed in 11..15 {
        let random = &mut Rng::with_seed(seed);
        let scene = MovingScene::stars(192, 25, 1.2, random);
        let moves = [[0.0; 3], [5.5, -3.2, 0.0], [-2.1, 7.7, 40.0], [0.0, 4.3, 0.0]];
        let mut frames = moves.map(|moved| scene.frame(moved, random));
        for (frame, below, slope) in [(0, 0.0, 0.4), (2, 0.0, -0.7), (3, 6.0, 0.41)] {
            add_trail(&mut frames[frame], 192, below, slope);
        }
        let errors = scene.errors(&by_reference(&scene.series(&frames), "align:model=rigid select:t=1").1, &moves);
        assert!(errors.iter().all(|error| error.is_some_and(|error| error < 0.05)), "seed {seed}: {errors:?}");
    }
}

#[test]
fn a_change_of_seeing_costs_little_accuracy() {
    let random = &mut Rng::with_seed(14);
    let mut scene = MovingScene::stars(128, 20, 1.0, random);
    let moves = dithers(6, 8.0, random);
    let mut frames = Vec::new();
    for (&moved, sigma) in moves.iter().zip([1.3, 1.0, 1.6, 1.9, 2.2, 1.1]) {
        scene.spots.iter_mut().for_each(|star| star.sigma = sigma);
        frames.push(scene.frame(moved, random));
    }
    let errors = scene.errors(&by_reference(&scene.series(&frames), "align select:t=1").1, &moves);
    assert!(errors.iter().all(|error| error.is_some_and(|error| error < 0.025)), "{errors:?}");
}

#[test]
fn a_disc_is_placed_by_its_rim_although_that_is_a_line() {
    let random = &mut Rng::with_seed(12);
    let scene = MovingScene { side: 440, spots: Vec::new() };
    let moves = [[0.0; 3], [7.3, -4.6, 0.0], [-0.5, 11.2, 0.0]];
    let frames = moves.map(|[right, down, _]| {
        let radius = |index: usize| ((index % 440) as f64 - 220.0 - right).hypot((index / 440) as f64 - 220.0 - down);
        let light = |index: usize| SKY + 20_000.0 / (1.0 + (radius(index) - 190.0).exp());
        (0..440 * 440).map(|index| photons(light(index), random)).collect()
    });
    let errors = scene.errors(&by_reference(&scene.series(&frames), "align select:t=1").1, &moves);
    assert!(errors.iter().all(|error| error.is_some_and(|error| error < 0.01)), "{errors:?}");
}

#[test]
fn a_soft_blob_is_placed_well_or_not_at_all_where_vignetting_seems_to_move_it() {
    let random = &mut Rng::with_seed(13);
    let scene = MovingScene { side: 128, spots: vec![Spot { place: [5.0, 5.0], sigma: 12.0, flux: 2e7 }] };
    let moves = [[0.0; 3], [2.3, -1.6, 0.0], [20.5, 20.5, 0.0]];
    let errors_in = |frames: &[Vec<f64>]| scene.errors(&by_reference(&scene.series(frames), "align").1, &moves);
    let is_good = |error: Option<f64>| error.is_some_and(|error| error < 0.05);
    let errors = errors_in(&moves.map(|moved| scene.spoilt_frame(moved, 1.0, random)));
    assert!(is_good(errors[1]) && errors[2].is_none(), "{errors:?}");
    let errors = errors_in(&moves.map(|moved| scene.frame(moved, random)));
    assert!(errors.iter().copied().all(is_good), "in even light: {errors:?}");
}

#[test]
fn the_self_test_has_frames_that_shift_and_turn_over_the_range_of_each_type() {
    for sample_type in SampleType::ALL {
        let input = Arc::new(SelfTest::moving_spots(sample_type).unwrap());
        let (least, most) = input.block().plane().summary().range();
        assert!(most >= sample_type.limits().1.min(1e5) && least <= 0.9 * sample_type.limits().0.max(-1e5));
        for steps in ["align", "align:model=rigid,to=previous", "drizzle:model=rigid"] {
            let motions = by_reference(&input, &format!("{steps} select:z=1")).1.motions;
            let last = motions[2].motion.unwrap();
            assert!(motions[1].motion.is_some() && (last.x - 2.6).abs() < 0.1, "{steps} on {sample_type}: {motions:?}");
            assert!(steps == "align" || last.degrees > 0.3, "{steps} on {sample_type}: {last:?}");
        }
    }
}

#[test]
fn a_pattern_that_repeats_is_not_placed_by_guess() {
    let random = &mut Rng::with_seed(4);
    let grid = |index: usize| [index % 16, index / 16].map(|place| 16.0 * place as f64 - 128.0);
    let spots = (0..256).map(|index| Spot { place: grid(index), sigma: 1.5, flux: 2e4 }).collect();
    let scene = MovingScene { side: 128, spots };
    let frames = [[0.0; 3], [9.0, 21.0, 0.0]].map(|moved| scene.frame(moved, random));
    let report = by_reference(&scene.series(&frames), "align").1;
    assert!(report.motions[1].motion.is_none() && sentences(&report)[0].contains("Only the first frame is left"));
}

#[test]
fn the_slices_and_channels_of_a_frame_move_together() {
    let random = &mut Rng::with_seed(5);
    let scene = MovingScene::stars(64, 15, 1.2, random);
    let empty = vec![7.0; 64 * 64];
    let mut pages = Vec::new();
    for moved in [[0.0; 3], [5.0, -3.0, 0.0]] {
        // Only the second slice of the second channel shows anything that moves.
        pages.extend([empty.clone(), empty.clone(), empty.clone(), scene.frame(moved, random)]);
    }
    let input = stack([2, 2, 2, 64, 64], U16, &pages.concat());
    let (aligned, report) = by_reference(&input, "align:channel=2");
    assert!(scene.errors(&report, &[[0.0; 3], [5.0, -3.0, 0.0]])[1].unwrap() < 0.05);
    assert_eq!(aligned.plane().summary().missing, 4 * (64 * 64 - 59 * 61));
    assert_eq!(aligned.plane().value(20, 4 * 64 + 20), 7.0);
    assert!(by_reference(&input, "align").1.motions[1].motion.is_none());

    let refusal =
        |steps: &str, input: &MemoryImage| describe_result(&recipe(steps), input.info()).unwrap_err().to_string();
    assert_eq!(refusal("align:channel=3", &input), "align cannot use channel 3, because the image has only 2.");
    assert!(
        refusal("drizzle", &stack([1, 1, 1, 64, 64], U16, &empty)).contains("needs frames, but the image is a single")
    );
}

#[test]
fn tiny_thin_and_missing_frames_are_left_out_without_a_crash() {
    for shape in [[3, 1, 1, 1, 1], [3, 1, 1, 2, 3], [2, 1, 1, 1, 300_000], [2, 1, 1, 70_000, 3], [2, 1, 1, 17, 16]] {
        let missing = stack(shape, F32, &vec![f64::NAN; shape.iter().product()]);
        for input in [noise_stack(shape, U16, 1), missing] {
            let report = by_reference(&input, "align:model=rigid select:t=2").1;
            assert!(report.motions[1].motion.is_none(), "{shape:?}");
        }
    }
}

#[test]
fn drizzle_finds_detail_that_the_aligned_mean_has_lost() {
    let random = &mut Rng::with_seed(6);
    let scene = MovingScene::stars(96, 50, 0.5, random);
    let mut frames: Vec<Vec<f64>> =
        dithers(24, 3.0, random).into_iter().map(|moved| scene.frame(moved, random)).collect();
    let truth = middle(&plane(192, F32, &scene.light([0.0; 3], 2)));
    let above_sky = |frames: &[Vec<f64>], steps: &str| -> Vec<f64> {
        middle(by_reference(&scene.series(frames), steps).0.plane()).iter().map(|value| value - SKY).collect()
    };
    let plain = above_sky(&frames, "align project:method=mean resize:filter=lanczos3");
    let fine = above_sky(&frames, "drizzle");
    let gain = 20.0 * (distance(&plain, &truth) / distance(&fine, &truth)).log10();
    assert!(gain >= 3.0, "it gains {gain} dB");
    assert_near(mean(&fine), mean(&truth), 0.01, "the stars' flux");

    // A satellite crosses one frame.
    frames[5][48 * 96..50 * 96].iter_mut().for_each(|value| *value += 20_000.0);
    let crossed = above_sky(&frames, "drizzle");
    assert!(distance(&crossed, &truth) < 1.05 * distance(&fine, &truth));

    // The sky brightens from frame to frame, by 46 in all.
    for (index, frame) in frames.iter_mut().enumerate() {
        frame.iter_mut().for_each(|value| *value += 2.0 * index as f64);
    }
    let levelled: Vec<f64> = above_sky(&frames, "drizzle").iter().map(|value| value - 23.0).collect();
    assert!(distance(&levelled, &crossed) < 0.5, "a changing sky leaves a grid of {}", distance(&levelled, &crossed));

    let of_two = by_reference(&scene.series(&frames[..2]), "drizzle:scale=3,drop=0.1").0;
    let summary = of_two.plane().summary();
    assert!(summary.missing == 0 && summary.min > SKY / 2.0, "two frames leave holes: {summary:?}");
}

#[test]
fn a_soft_limit_keeps_the_light_of_stars_in_changing_seeing_and_of_sparse_counts() {
    let random = &mut Rng::with_seed(10);
    let mut scene = MovingScene::stars(96, 15, 1.0, random);
    let mut frames = Vec::new();
    for (moved, sigma) in dithers(6, 4.0, random).into_iter().zip([2.4, 1.0, 1.1, 1.3, 1.5, 1.2]) {
        scene.spots.iter_mut().for_each(|star| star.sigma = sigma);
        frames.push(scene.frame(moved, random));
    }
    let flux = |frames: &[Vec<f64>], settings: &str| {
        mean(&middle(by_reference(&scene.series(frames), &format!("align project:method={settings}")).0.plane()))
    };
    let all = flux(&frames, "mean") - SKY;
    assert_near(flux(&frames, "clipped-mean") - SKY, all, 0.01, "the stars' flux");
    assert!(flux(&frames, "clipped-mean,limit=hard") - SKY < 0.99 * all);

    let dim = |frame: &Vec<f64>| frame.iter().map(|value| photons(value / 1000.0, random)).collect();
    let sparse: Vec<Vec<f64>> = frames.iter().map(dim).collect();
    assert_near(flux(&sparse, "clipped-mean"), flux(&sparse, "mean"), 0.01, "the photons");
}

/// Four frames of 51 x 51, of which one is turned and one cannot be placed.
fn small_series(sample_type: SampleType) -> Arc<MemoryImage> {
    let random = &mut Rng::with_seed(7);
    let scene = MovingScene::stars(51, 25, 1.1, random);
    let mut frames = [[0.0; 3], [2.3, -1.6, 0.0], [0.0; 3], [-1.0, 0.7, 170.0]].map(|moved| scene.frame(moved, random));
    frames[2].fill(SKY);
    let mut pixels: Vec<f64> = frames.concat().iter().map(|value| value / 64.0).collect();
    if sample_type == F32 {
        pixels.iter_mut().step_by(173).for_each(|value| *value = f64::NAN);
    }
    stack([4, 1, 1, 51, 51], sample_type, &pixels)
}

const MOVING_STEPS: [&str; 2] = ["align:model=rigid,background=level", "drizzle:scale=1.5,model=rigid"];

#[test]
fn the_kernels_match_their_references_and_tiles_leave_no_seam() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    for (schedule, integers) in [(ScheduleKind::Cpu, U16), (ScheduleKind::Gpu, SampleType::U8)] {
        let options = Options { schedule: Some(schedule), checks_every_pixel: true, ..on_device("pocl:0") };
        for input in [small_series(F32), small_series(integers)] {
            for steps in MOVING_STEPS {
                let (whole, report) = compute_image(&engine, &input, steps, &options);
                assert_eq!(report.motions.iter().filter_map(|frame| frame.motion).count(), 3);
                assert_within(whole.plane(), by_reference(&input, steps).0.plane(), 0.01, steps);
                let tiled =
                    compute_image(&engine, &input, steps, &Options { memory: Some(40 << 10), ..options.clone() }).0;
                assert_within(tiled.plane(), whole.plane(), 0.0, steps);
            }
        }
    }
}

#[test]
fn oclgrind_finds_no_race_or_stray_access_in_moving_frames() {
    let sandbox = Sandbox::new().with_oclgrind().with("OCLGRIND_DATA_RACES", "1").with("OCLGRIND_CHECK_API", "1");
    let log = sandbox.path("log");
    let sandbox = sandbox.with("OCLGRIND_LOG", &log);
    sandbox.save("dark.tif", &noise(51, 51, U16, 1));
    let calibrate = format!("calibrate:dark={} select:t=1", sandbox.path("dark.tif").display());
    let engine = sandbox.engine();
    for (schedule, sample_type) in [(ScheduleKind::Gpu, U16), (ScheduleKind::Cpu, F32)] {
        let options = Options { schedule: Some(schedule), checks_every_pixel: true, ..on_device("oclgrind:0") };
        for steps in ["align:model=rigid", "drizzle:scale=1,model=rigid", &calibrate] {
            compute_image(&engine, &small_series(sample_type), steps, &options);
        }
    }
    assert_eq!(std::fs::read_to_string(log).unwrap(), "");
}

#[test]
fn frames_across_a_flip_are_read_in_bands() {
    let random = &mut Rng::with_seed(8);
    let scene = MovingScene::stars(1200, 100, 1.2, random);
    let frames = [[0.0; 3], [2.0, 1.0, 180.0]].map(|moved| scene.frame(moved, random));
    let input = Arc::new(Watched { image: scene.series(&frames), largest_read: Default::default() });
    let steps = recipe("align:model=rigid project:method=mean");
    let result = engine_without_drivers().process(input.clone(), &steps, &on_device("builtin")).unwrap();
    let band = result.info().extent.whole().with(Axis::Y, 0..16);
    result.read(band, &Control::default()).unwrap();
    assert_eq!(result.report().combination.unwrap().frames, 2);
    *input.largest_read.lock().unwrap() = 0;
    result.read(band, &Control::default()).unwrap();
    assert!((16 * 1100..24 * 1200).contains(&*input.largest_read.lock().unwrap()));
}

struct Watched {
    image: Arc<MemoryImage>,
    /// In pixels.
    largest_read: Mutex<usize>,
}

impl Source for Watched {
    fn info(&self) -> &Info {
        self.image.info()
    }

    fn access(&self) -> Access {
        self.image.access()
    }

    fn read(&self, region: Region, control: &Control) -> greyscope::Result<Block> {
        let mut largest = self.largest_read.lock().unwrap();
        *largest = region.pixel_count().max(*largest);
        self.image.read(region, control)
    }
}

#[test]
fn time_lapse_stands_still_although_nothing_of_the_first_frame_lasts() {
    let random = &mut Rng::with_seed(9);
    let mut scene = MovingScene::cells(128, 16, random);
    let moves: Vec<Move> = (0..9).map(|frame| [2.3 * f64::from(frame), -1.1 * f64::from(frame), 0.0]).collect();
    let mut frames = Vec::new();
    for (index, &moved) in moves.iter().enumerate() {
        frames.push(scene.frame(moved, random));
        // An eighth of the cells give way to new ones.
        if index < 8 {
            let newcomers = MovingScene::cells(128, 2, random).spots;
            scene.spots.drain(..newcomers.len());
            scene.spots.extend(newcomers);
        }
    }
    assert!(by_reference(&scene.series(&frames), "align").1.motions[8].motion.is_none());
    let (still, report) = by_reference(&scene.series(&frames), &preset("time-lapse"));
    let errors = scene.errors(&report, &moves);
    assert!(errors.iter().all(|error| error.is_some_and(|error| error < 0.2)), "{errors:?}");
    let truth: Vec<f64> = scene.light([0.0; 3], 1).iter().map(|light| light + SKY).collect();
    let last = square(still.plane(), 16, 8 * 128 + 16, 80);
    assert!(
        distance(&last, &square(&plane(128, F32, &truth), 16, 16, 80)) < mean(&last).sqrt(),
        "more than noise is left"
    );
}
