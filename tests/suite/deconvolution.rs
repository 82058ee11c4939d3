//! `deconvolve` with PSFs that take Fourier transforms, judged on scenes whose truth is known.

use std::sync::Arc;

use fastrand::Rng;
use greyscope::engine::{Control, Options, describe_result};
use greyscope::picture::SampleType::{F32, U16};
use greyscope::picture::{Axis, Calibration, Channel, Info, Metadata, Optics, PagePosition, Region, SampleType};
use greyscope::source::{MemoryImage, Source};
use greyscope::steps::ScheduleKind;

use crate::scenes::*;
use crate::support::*;

const SKY: f64 = 300.0;

/// `value` gets a voxel's x, y and z, and a seeded generator.
fn volume(
    [width, height, depth]: [usize; 3],
    sample_type: SampleType,
    mut value: impl FnMut([f64; 3], &mut Rng) -> f64,
) -> Arc<MemoryImage> {
    let mut random = Rng::with_seed(1);
    let place = |index: usize| [index % width, index / width % height, index / (width * height)].map(|at| at as f64);
    let values: Vec<f64> = (0..width * height * depth).map(|index| value(place(index), &mut random)).collect();
    stack([1, 1, depth, height, width], sample_type, &values)
}

fn values_of(image: &MemoryImage) -> Vec<f64> {
    values(image.block().plane())
}

fn blob([x, y, z]: [f64; 3], [at_x, at_y, at_z]: [f64; 3]) -> f64 {
    spot(x - at_x, y - at_y, 1.5) * spot(z - at_z, 0.0, 2.0)
}

/// Two beads with the blur of `blob`, and photon noise.
fn beads() -> Arc<MemoryImage> {
    volume([48, 40, 20], U16, |place, random| {
        photons(SKY + 4000.0 * (blob(place, [14.0, 15.0, 9.0]) + blob(place, [33.0, 24.0, 10.0])), random)
    })
}

fn restore(sandbox: &Sandbox, input: &Arc<MemoryImage>, steps: &str) -> Vec<f64> {
    values(compute_image(&sandbox.engine(), input, steps, &on_device("pocl:0")).0.plane())
}

fn with_psf_file(sandbox: &Sandbox, psf: &MemoryImage, metadata: Metadata) -> String {
    sandbox.save_stack("psf.tif", psf, Metadata { z_is_depth: true, ..metadata });
    format!("deconvolve:psf={},iterations=10", sandbox.path("psf.tif").display())
}

fn with_metadata(image: &MemoryImage, metadata: Metadata) -> Arc<MemoryImage> {
    let info = Info { metadata: Metadata { z_is_depth: true, ..metadata }, ..image.info().clone() };
    Arc::new(MemoryImage::new(info, image.block().plane().clone()))
}

fn voxels_in_nm(side: f64, spacing: f64) -> Metadata {
    let calibration = Calibration { x: side, y: side, z: Some(spacing), unit: "nm".into() };
    Metadata { calibration: Some(calibration), ..Metadata::default() }
}

/// Between them, the sizes use every radix along each axis, and the last takes several passes down the columns.
#[test]
fn transforms_of_many_sizes_match_the_reference() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    let shapes = [[1, 1, 2], [45, 36, 4], [75, 105, 3], [109, 71, 1], [60, 9, 5], [5, 12, 22], [14, 250, 12]];
    for (seed, [width, height, depth]) in (0..).zip(shapes) {
        let input = noise_stack([2, 1, depth.max(2), height, width], F32, seed);
        let steps = "deconvolve:sigma=0.7,z=0.5,iterations=3";
        let expected = reference_of_stack(&input, steps);
        for schedule in [ScheduleKind::Cpu, ScheduleKind::Gpu] {
            let options = Options { schedule: Some(schedule), ..on_device("pocl:0") };
            let got = compute_image(&engine, &input, steps, &options).0;
            assert_within(got.plane(), expected.plane(), 1e-4 * 3000.0, &format!("{schedule:?} on seed {seed}"));
        }
    }
}

#[test]
fn beads_get_sharper_and_keep_their_flux_with_no_dark_ring() {
    let input = beads();
    let before = values_of(&input);
    let after = restore(&Sandbox::pocl(), &input, "deconvolve:sigma=1.5,z=2");
    assert!(greatest(&after) - SKY > 3.0 * (greatest(&before) - SKY), "the peak is {}", greatest(&after));
    assert_near(mean(&after) - SKY, mean(&before) - SKY, 0.02, "the flux");
    assert!(least(&after) > SKY - 3.0 * SKY.sqrt(), "there is a ring down to {}", least(&after));
    let empty = ..48 * 6;
    assert!(deviation(&after[empty]) < deviation(&before[empty]), "the noise grew");
}

#[test]
fn sparse_counts_and_negative_values_keep_their_flux() {
    let sandbox = Sandbox::pocl();
    // Counts at a border could have come from outside, so there are none.
    let is_inside =
        |[x, y, z]: [f64; 3]| (6.0..42.0).contains(&x) && (6.0..34.0).contains(&y) && (7.0..13.0).contains(&z);
    let sparse = volume([48, 40, 20], F32, |place, random| if is_inside(place) { photons(0.05, random) } else { 0.0 });
    let negative = volume([48, 40, 20], F32, |place, random| {
        900.0 * blob(place, [20.0, 20.0, 9.0]) - 500.0 + 30.0 * normal(random)
    });
    for input in [sparse, negative] {
        let after = restore(&sandbox, &input, "deconvolve:sigma=1.5,z=2");
        assert_near(mean(&after), mean(&values_of(&input)), 0.03, "the flux");
    }
}

#[test]
fn no_edge_rings_and_nothing_wraps_around() {
    // It is bright at the far end of each axis, and the blur has left it nearly as it was.
    let light = |[x, y, z]: [f64; 3]| 200.0 + 0.6 * x * x + 0.7 * y * y + 2.5 * z * z;
    let input = volume([40, 36, 20], F32, |place, _| light(place));
    let after = restore(&Sandbox::pocl(), &input, "deconvolve:sigma=1,z=1,iterations=15");
    for (index, (got, truth)) in after.into_iter().zip(values_of(&input)).enumerate() {
        assert!((got - truth).abs() < 60.0, "{got} and not {truth} at {index}");
    }
}

#[test]
fn a_bead_as_it_was_recorded_serves_like_a_clean_psf() {
    let sandbox = Sandbox::pocl();
    let input = with_metadata(&beads(), voxels_in_nm(100.0, 200.0));
    let expected = restore(&sandbox, &input, "deconvolve:sigma=1.5,z=2,iterations=10");
    // It is off centre, on a noisy offset, beside a hot pixel.
    let recorded = volume([30, 26, 20], U16, |place, random| {
        let hot = if place == [4.0, 20.0, 3.0] { 9000.0 } else { 0.0 };
        1000.0 + hot + 10.0 * normal(random) + 8000.0 * blob(place, [17.3, 11.6, 9.5])
    });
    let finer = volume([41, 41, 33], F32, |place, _| blob(place.map(|at| at / 2.0), [10.0, 10.0, 8.0]));
    for (psf, metadata) in [(recorded, Metadata::default()), (finer, voxels_in_nm(50.0, 100.0))] {
        let got = restore(&sandbox, &input, &with_psf_file(&sandbox, &psf, metadata));
        let worst = got.iter().zip(&expected).map(|(got, expected)| (got - expected).abs()).fold(0.0, f64::max);
        assert!(worst < 0.05 * greatest(&expected), "it is off by {worst}, of {}", greatest(&expected));
    }
}

#[test]
fn a_star_on_an_uneven_sky_gets_no_ring_from_a_psf_in_the_plane() {
    let sandbox = Sandbox::pocl();
    sandbox.save("star.tif", &scene(15, F32, |x, y, _| spot(x - 7.0, y - 7.0, 1.5)));
    let sky = |x: f64| 500.0 + 0.5 * x;
    let image = scene(96, F32, |x, y, random| sky(x) + 5000.0 * spots(x, y, 1.5) + 3.0 * normal(random));
    let steps = format!("deconvolve:psf={}", sandbox.path("star.tif").display());
    let result = compute(&sandbox.engine(), &image, &steps, &on_device("pocl:0")).0;
    let level = sky(84.0);
    let [before, after] = [&image, &result].map(|image| square(image, 74, 74, 20));
    assert!(least(&after) > level - 20.0, "there is a ring down to {}", least(&after) - level);
    assert!(greatest(&after) - level > 2.0 * (greatest(&before) - level));
    assert_near(mean(&after) - level, mean(&before) - level, 0.02, "the star's flux");
}

#[test]
fn blocks_leave_no_seam_and_do_not_depend_on_what_is_read() {
    let sandbox = Sandbox::pocl();
    let input = volume([192, 160, 12], U16, |[x, y, z], random| {
        photons(SKY + 2000.0 * cells(x, y) * spot(z - 6.0, 0.0, 3.0), random)
    });
    let steps = "deconvolve:sigma=1.2,z=1";
    let (whole, whole_report) = compute_image(&sandbox.engine(), &input, steps, &on_device("pocl:0"));
    let options = Options { memory: Some(6 << 20), ..on_device("pocl:0") };
    let (cut, report) = compute_image(&sandbox.engine(), &input, steps, &options);
    assert!(report.attempts[0].launch_count >= 4 * whole_report.attempts[0].launch_count / 2, "it was not cut");
    assert_within(cut.plane(), whole.plane(), 0.002 * whole.plane().summary().max, "in blocks");

    // Read in bands, the blocks do not all fit in memory, and wait in a file.
    let options = Options { memory: Some(3 << 20), ..options };
    let all = compute_image(&sandbox.engine(), &input, "deconvolve:sigma=0.7,z=0.5,iterations=3", &options).0;
    let many = with_metadata(&input, Metadata::default());
    let result = sandbox.engine().process(many, &recipe("deconvolve:sigma=0.7,z=0.5,iterations=3"), &options).unwrap();
    for z in [7, 2] {
        let band =
            Region::in_page(PagePosition { z, ..Default::default() }, all.region().rect()).with(Axis::Y, 31..140);
        let got = result.read(band, &Control::default()).unwrap();
        assert_within(got.plane(), all.cut_to(band).unwrap().plane(), 0.0, "a band");
    }
}

/// A fluorescent shell in two channels, hazy as a widefield microscope shows it. Its inside is empty.
fn hazy_shell() -> Arc<MemoryImage> {
    let shell = volume([40, 40, 16], F32, |[x, y, z], _| {
        spot((x - 20.0).hypot(y - 20.0).hypot(2.0 * z - 16.0) - 9.0, 0.0, 1.0)
    });
    let sharp = values(reference_of_stack(&shell, "gaussian:sigma=0.8,z=0.8").plane());
    let haze = values(reference_of_stack(&shell, "gaussian:sigma=4,z=4").plane());
    let mut random = Rng::with_seed(2);
    let light = sharp.iter().zip(haze).map(|(sharp, haze)| 100.0 + 1000.0 * sharp + 6000.0 * haze);
    let mut counts: Vec<f64> = light.clone().chain(light).map(|light| photons(light, &mut random)).collect();
    counts[3 * 1600 + 2 * 40 + 2] = 30000.0;
    let channels = [450.0, 670.0].map(|nm| Channel { wavelength: Some(nm), ..Channel::default() }).into();
    let optics = Optics { aperture: Some(1.4), index: Some(1.515) };
    with_metadata(&stack([1, 2, 16, 40, 40], U16, &counts), Metadata { channels, optics, ..voxels_in_nm(130.0, 260.0) })
}

#[test]
fn the_widefield_preset_clears_haze_with_the_optics_that_the_file_states() {
    let sandbox = Sandbox::pocl();
    let shell = hazy_shell();
    sandbox.save_stack("in.ome.tif", &shell, shell.info().metadata.clone());
    sandbox.run(&format!("run in.ome.tif -o out.tif --recipe {}", asset("recipes/widefield.toml"))).succeeded();
    let before = values_of(&shell);
    let after = values(sandbox.load_stack("out.tif").plane());
    let contrast = |channel: &[f64]| {
        (channel[8 * 1600 + 20 * 40 + 29] - 100.0) / (channel[8 * 1600 + 20 * 40 + 20] - 100.0).max(1.0)
    };
    for (before, after) in before.chunks(16 * 1600).zip(after.chunks(16 * 1600)) {
        assert!(contrast(after) > 3.0 * contrast(before), "from {} to {}", contrast(before), contrast(after));
        assert_near(mean(after), mean(before), 0.1, "the flux");
    }
    assert!(after[3 * 1600 + 2 * 40 + 2] < 300.0, "the hot pixel stayed");

    let stated = restore(&sandbox, &shell, "deconvolve:psf=confocal");
    let bare = with_metadata(&shell, voxels_in_nm(130.0, 260.0));
    let given = |wavelength: &str| {
        restore(&sandbox, &bare, &format!("deconvolve:psf=confocal,na=1.4,index=1.515,wavelength={wavelength}"))
    };
    assert!(given("450 670") == stated && given("450") != stated);
}

#[test]
fn bad_input_gets_a_sentence_that_names_the_cause() {
    let sandbox = Sandbox::new();
    let input = beads();
    let refusal = |info: &Info, steps: &str| describe_result(&recipe(steps), info).unwrap_err().to_string();
    let bead = |place| blob(place, [7.0; 3]);
    for (psf, cause) in [
        (volume([15; 3], F32, |_, _| 0.0), "it is empty"),
        (volume([15; 3], U16, |_, random| 100.0 + 5.0 * normal(random)), "it is empty"),
        (volume([15; 3], F32, |place, _| -bead(place)), "it is negative"),
        (volume([15; 3], U16, |place, _| 1000.0 - 900.0 * bead(place)), "it is negative"),
        (volume([15; 3], F32, |place, _| if place == [0.0; 3] { f64::NAN } else { bead(place) }), "missing pixels"),
        (volume([51, 15, 15], F32, |place, _| bead(place)), "larger than the image"),
    ] {
        let message = refusal(input.info(), &with_psf_file(&sandbox, &psf, Metadata::default()));
        assert!(message.contains("psf.tif") && message.contains(cause), "{message}");
    }
    let calibrated = with_metadata(&input, voxels_in_nm(100.0, 200.0));
    for (image, steps, cause) in [
        (&input, "deconvolve:psf=widefield,na=1.4,wavelength=500,index=1.5", "does not state the size of the voxels"),
        (&calibrated, "deconvolve:psf=widefield,na=1.4,index=1.5", "does not state each channel's wavelength"),
        (&calibrated, "deconvolve:psf=confocal,na=1.4,wavelength=500,index=1.33", "below the immersion's index"),
        (&calibrated, "deconvolve:psf=confocal,na=1.2,wavelength=0.5,index=1.33", "from 100 to 3000"),
        (&calibrated, "deconvolve:psf=widefeld", "must be gaussian, widefield, confocal"),
    ] {
        let message = refusal(image.info(), steps);
        assert!(message.contains(cause), "{message}");
    }

    let marked =
        volume([48, 40, 20], F32, |place, random| if place == [3.0; 3] { -3e30 } else { SKY + normal(random) });
    let result = engine_without_drivers().process(marked, &recipe("deconvolve:z=1"), &on_device("builtin")).unwrap();
    let error = result.read(result.info().extent.whole(), &Control::default()).err().unwrap();
    assert!(error.to_string().contains("--missing"), "{error}");
}

#[test]
fn a_large_matrix_matches_its_direct_sum_and_spares_images_with_extreme_values() {
    let sandbox = Sandbox::pocl();
    let rows: Vec<String> = values(&noise(31, 33, F32, 5))
        .chunks(31)
        .map(|row| row.iter().map(|weight| format!("{:.0}", weight / 100.0)).collect::<Vec<_>>().join(" "))
        .collect();
    let steps = format!("convolve:matrix={}", rows.join(";"));
    let plain = noise_stack([1, 1, 2, 45, 70], F32, 1);
    let mut pixels = values_of(&plain);
    pixels[0] = 1e25;
    let far_from_first_pixel = plain.info().extent.whole().with(Axis::X, 20..70);
    for input in [plain, stack([1, 1, 2, 45, 70], F32, &pixels)] {
        let expected = reference_of_stack(&input, &steps).cut_to(far_from_first_pixel).unwrap();
        for (schedule, memory) in [(ScheduleKind::Cpu, None), (ScheduleKind::Gpu, Some(100 << 10))] {
            let options = Options { schedule: Some(schedule), memory, ..on_device("pocl:0") };
            let got =
                compute_image(&sandbox.engine(), &input, &steps, &options).0.cut_to(far_from_first_pixel).unwrap();
            assert_within(
                got.plane(),
                expected.plane(),
                1e-5 * expected.plane().summary().max,
                &format!("{schedule:?}"),
            );
        }
    }
}

/// The two sigmas lie on either side of where Fourier transforms take over.
#[test]
fn a_wide_gaussian_gives_what_a_narrower_one_does() {
    let sandbox = Sandbox::pocl();
    let image = scene(168, F32, |x, y, random| SKY + 5000.0 * spot(x - 84.0, y - 84.0, 16.8) + 3.0 * normal(random));
    let [narrower, wide] = ["13.99", "14"]
        .map(|sigma| compute(&sandbox.engine(), &image, &format!("deconvolve:sigma={sigma}"), &on_device("pocl:0")).0);
    assert!(wide.summary().max > 2.0 * image.summary().max);
    assert_within(&wide, &narrower, 0.01 * narrower.summary().max, "by transforms");
}

/// The known-answer test has fewer launches than are left unharmed.
#[test]
fn a_device_that_goes_wrong_during_a_block_is_found_out() {
    for (fault, finding) in [("garbage:60", "where deconvolve should give"), ("nothing:60", "work-groups")] {
        let sandbox = Sandbox::faulty_gpu(fault);
        sandbox.save_stack("in.tif", &beads(), Metadata { z_is_depth: true, ..Metadata::default() });
        let steps = "deconvolve:sigma=1.5,z=2,iterations=10";
        let result =
            sandbox.run(&format!("run in.tif -o out.tif --step {steps} --schedule cpu --json")).succeeded().result();
        assert!(result["fallbacks"][0]["detail"].as_str().unwrap().contains(finding), "{result}");
        assert!(values(sandbox.load_stack("out.tif").plane()) == restore(&Sandbox::pocl(), &beads(), steps));
    }
}
