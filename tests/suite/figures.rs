//! Figures from the command line: colours, labels, montages, movies and folders.

use greyscope::picture::SampleType::{U8, U16};
use greyscope::picture::{Calibration, Channel, Metadata};

use crate::support::*;

/// One frame of a figure.
pub struct Colours {
    pub width: usize,
    pub pixels: Vec<[u8; 3]>,
}

impl Colours {
    pub fn at(&self, x: usize, y: usize) -> [u8; 3] {
        self.pixels[y * self.width + x]
    }

    /// In pixels, of the longest run of white in a row.
    pub fn bar_length(&self) -> usize {
        let runs = self.pixels.chunks(self.width).flat_map(|row| row.split(|pixel| *pixel != [255; 3]));
        runs.map(<[_]>::len).max().unwrap()
    }
}

pub fn frames_of_png(bytes: Vec<u8>) -> Vec<Colours> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let count = reader.info().animation_control.map_or(1, |animation| animation.num_frames);
    let mut read = || {
        let mut samples = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut samples).unwrap();
        let pixels = samples.chunks(frame.color_type.samples()).map(|it| [0, 1, 2].map(|part| it[part % it.len()]));
        Colours { width: frame.width as usize, pixels: pixels.collect() }
    };
    (0..count).map(|_| read()).collect()
}

/// Pages of 40 x 30, each of one value.
fn save_flat_pages(sandbox: &Sandbox, name: &str, [t, c, z]: [usize; 3], levels: &[f64], metadata: Metadata) {
    let values: Vec<f64> = levels.iter().flat_map(|&level| [level; 1200]).collect();
    sandbox.save_stack(name, &stack([t, c, z, 30, 40], U8, &values), Metadata { z_is_depth: true, ..metadata });
}

#[test]
fn channels_add_up_in_their_own_colours_and_the_bar_has_its_true_length() {
    let sandbox = Sandbox::new();
    let channel = |colour, white| Channel {
        lut: Some(Channel::lut_of(colour)),
        window: Some((0.0, white)),
        ..Channel::default()
    };
    let channels = vec![channel([255, 255, 0], 200.0), channel([0, 255, 255], 255.0)];
    let calibration = Calibration::new(0.5, 0.5, "um");
    save_flat_pages(
        &sandbox,
        "in.tif",
        [1, 2, 2],
        &[10.0, 40.0, 60.0, 20.0],
        Metadata { channels, calibration, ..Metadata::default() },
    );

    sandbox.run("figure in.tif -o own.png --step project --device builtin").succeeded();
    let own = &frames_of_png(sandbox.bytes("own.png"))[0];
    assert_eq!((own.width, own.at(300, 100)), (600, [51, 111, 60]));
    // The page is enlarged 15 times, so 5 µm are 150 pixels.
    assert_eq!(own.bar_length(), 150);
    assert!((sandbox.info("own.png").metadata.calibration.unwrap().x * 15.0 - 0.5).abs() < 1e-9);

    sandbox.run("figure in.tif -o asked.png --slice 1 --channel 2:red:0..120 --no-scale-bar").succeeded();
    let asked = &frames_of_png(sandbox.bytes("asked.png"))[0];
    assert_eq!(asked.pixels, vec![[128, 0, 0]; 1200]);

    sandbox.run("figure in.tif -o apart.png --slice 2 --montage --along c --no-scale-bar").succeeded();
    let apart = &frames_of_png(sandbox.bytes("apart.png"))[0];
    assert_eq!([20, 62, 104].map(|x| apart.at(x, 5)), [[51, 51, 0], [0, 20, 20], [51, 71, 20]]);
    for name in ["own.tif", "own.jpg", "own.gif"] {
        sandbox.run(&format!("figure in.tif -o {name}")).succeeded();
    }
    assert_eq!(sandbox.info("own.tif").extent, sandbox.info("own.jpg").extent);
}

#[test]
fn a_movie_keeps_one_range_so_that_fading_shows_and_stamps_each_frame() {
    let sandbox = Sandbox::new();
    let values: Vec<f64> =
        [1000.0, 500.0, 250.0].iter().flat_map(|&peak| [[0.0; 600], [peak; 600]]).flatten().collect();
    sandbox.save_stack(
        "in.tif",
        &stack([3, 1, 1, 30, 40], U16, &values),
        Metadata { interval: Some(2.0), ..Metadata::default() },
    );
    sandbox.run("figure in.tif -o movie.png --movie").succeeded();
    let frames = frames_of_png(sandbox.bytes("movie.png"));
    assert_eq!(frames.iter().map(|frame| frame.at(300, 400)[0]).collect::<Vec<_>>(), [255, 128, 64]);
    let stamp = |frame: &Colours| frame.pixels[..600 * 60].to_vec();
    assert!(stamp(&frames[0]).contains(&[255; 3]) && stamp(&frames[0]) != stamp(&frames[1]));

    sandbox.run("figure in.tif -o movie.gif --movie --no-stamp --fps 4").succeeded();
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let decoder = options.read_info(std::io::Cursor::new(sandbox.bytes("movie.gif"))).unwrap();
    let found = decoder.into_iter().map(Result::unwrap).map(|frame| (frame.delay, frame.buffer[4 * 1000]));
    assert_eq!(found.collect::<Vec<_>>(), [(25, 255), (25, 128), (25, 64)]);
}

#[test]
fn a_cut_across_slices_has_its_true_proportions() {
    let sandbox = Sandbox::new();
    let calibration = Some(Calibration { z: Some(3.0), ..Calibration::new(1.0, 1.0, "um").unwrap() });
    save_flat_pages(&sandbox, "in.tif", [1, 1, 2], &[10.0, 200.0], Metadata { calibration, ..Metadata::default() });
    sandbox.run("figure in.tif -o side.png --step reslice --no-scale-bar --device builtin").succeeded();
    let side = sandbox.load("side.png").plane;
    assert_eq!(
        (0..side.size().height).map(|y| side.value(7, y)).collect::<Vec<_>>(),
        [10.0, 10.0, 10.0, 200.0, 200.0, 200.0]
    );
}

#[test]
fn a_folder_gets_a_figure_for_each_image_and_a_bad_request_costs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.save("plate/b.png", &noise(9, 7, U8, 1));
    save_flat_pages(&sandbox, "plate/a.tif", [1, 2, 1], &[10.0, 20.0], Metadata::default());
    sandbox.run("figure plate -o figures --format gif").succeeded();
    assert_eq!(sandbox.files_in("figures"), ["a.gif", "b.gif"]);

    let data = sandbox.bytes("plate/b.png");
    for (arguments, cause) in [
        ("plate/b.png -o plate/b.png --overwrite --channel 1:red", "would replace its own data"),
        ("plate/b.png -o figures/b.gif", "already exists"),
        ("plate/b.png -o out.gif --movie", "needs several pages"),
        ("plate/a.tif -o out.tif --movie", "must end in .png or .gif"),
        ("plate/a.tif -o out.fits", "cannot hold the figure's colours"),
        ("plate/a.tif -o out.svg", "must end in .png, .tif, .jpg or .gif"),
        ("plate/a.tif -o out.png --channel 3", "has only 2"),
        ("plate/a.tif -o out.png --channel 1:mauve", "the colours are"),
    ] {
        let ran = sandbox.run(&format!("figure {arguments}"));
        assert!(ran.status != 0 && ran.stderr.contains(cause), "{arguments}: {}", ran.stderr);
    }
    assert_eq!(sandbox.files_in(""), ["figures", "plate"]);
    assert_eq!(sandbox.bytes("plate/b.png"), data);
}
