//! Every reader on damaged files, through the real binary: an image or an error, and never a crash.

use std::fs;

use greyscope::formats::DECODER_CRASHED;
use greyscope::picture::{Metadata, SampleType};
use image::{ExtendedColorType, ImageEncoder};

use crate::fixtures::{self, Element, TiffPage, dicom_element, dicom_item};
use crate::instrument_fixtures::{self, Nd2};
use crate::support::*;

fn sound_files(sandbox: &Sandbox) -> Vec<Vec<u8>> {
    let (image, mut files) = (noise(24, 16, SampleType::U8, 1), Vec::new());
    for name in ["a.png", "a.jpg", "a.pgm", "a.tif", "a.fits", "a.mrc", "a.nii", "a.nii.gz"] {
        let pages = if name.contains('i') { 2 } else { 1 };
        let metadata = Metadata { description: "one".into(), ..Metadata::default() };
        sandbox.save_pages(name, &vec![&*image; pages], &metadata);
        files.push(sandbox.bytes(name));
    }
    let (mut bmp, mut webp) = (Vec::new(), Vec::new());
    image::codecs::bmp::BmpEncoder::new(&mut bmp).write_image(image.bytes(), 24, 16, ExtendedColorType::L8).unwrap();
    image::codecs::webp::WebPEncoder::new_lossless(&mut webp)
        .write_image(image.bytes(), 24, 16, ExtendedColorType::L8)
        .unwrap();
    let lzw = weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8).encode(image.bytes()).unwrap();
    let mut gzipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzipped, &sandbox.bytes("a.fits")).unwrap();
    sandbox.save_pages("a.ome.tif", &[&image, &image], &Metadata::default());
    let size: [Element; 2] = [(0x28, 0x10, "US", &[16, 0]), (0x28, 0x11, "US", &[24, 0])];
    files.extend([
        gzipped.finish().unwrap(),
        sandbox.bytes("a.ome.tif"),
        bmp,
        webp,
        fixtures::tiff([16, 16], 12, &[(259, &[5])], "", &lzw),
        fixtures::dicom(&[(0x28, 0x1053, "DS", b"2")], &[1; 12]),
        fixtures::dicom_rle([1; 6]),
        fixtures::dicom_deep_jpeg(),
        dicom_with_sequences(),
        fixtures::dicom_compressed("1.2.840.10008.1.2.4.50", &size, &sandbox.bytes("a.jpg")),
        fixtures::tiff_of(&[0, 1].map(micro_managers_page)),
        [b"Pf\n8 12\n-1\n", image.bytes()].concat(),
        Nd2::default().bytes(),
        Nd2 { is_compressed: true, ..Nd2::default() }.bytes(),
        instrument_fixtures::czi_mosaic(),
        instrument_fixtures::lif_of_tiles(48),
    ]);
    files
}

fn dicom_with_sequences() -> Vec<u8> {
    let position = dicom_item(&dicom_element((0x20, 0x32, "DS", b"0\\0\\5")));
    let frame = dicom_item(&dicom_element((0x20, 0x9113, "SQ", &position)));
    fixtures::dicom(&[(0x28, 0x08, "IS", b"2"), (0x5200, 0x9230, "SQ", &frame.repeat(2))], &[1; 24])
}

fn micro_managers_page(slice: u8) -> TiffPage {
    TiffPage::new([2, 2], 8, &[slice; 4])
        .with_text(51123, &format!(r#"{{"Axes": {{"z": {slice}}}, "PixelSizeUm": 1}}"#))
}

/// Converts the folder `in`, and returns each file's error.
fn errors(sandbox: &Sandbox) -> Vec<Option<String>> {
    let mut command = sandbox.command("run");
    command.args(sandbox.files_in("in").iter().map(|name| format!("in/{name}"))).args([
        "-o",
        "out",
        "--format",
        "tif",
        "--overwrite",
        "--json",
    ]);
    let results = ran(command.output().unwrap()).json()["results"].clone();
    results.as_array().unwrap().iter().map(|result| result["error"].as_str().map(String::from)).collect()
}

#[test]
fn a_truncated_file_is_an_error_or_the_whole_image() {
    let sandbox = Sandbox::new();
    for (kind, file) in sound_files(&sandbox).iter().enumerate() {
        for length in (0..=40).map(|step| file.len() * step / 40) {
            sandbox.write(&format!("in/{kind:02}-{length:05}"), &file[..length]);
        }
    }
    let (names, errors) = (sandbox.files_in("in"), errors(&sandbox));
    for (names, errors) in names.chunks(41).zip(errors.chunks(41)) {
        assert!(errors[40].is_none() && errors[4].is_some(), "{errors:?}");
        let pixels = |name: &String| {
            sandbox.load_pages(&format!("out/{name}.tif")).iter().map(|page| values(&page.plane)).collect::<Vec<_>>()
        };
        for (name, _) in names.iter().zip(errors).filter(|(_, error)| error.is_none()) {
            assert!(pixels(name) == pixels(&names[40]), "{name} was read as if it were whole");
        }
    }
}

/// `FLIPS` sets how many damaged copies each file gets, and `FLIP_FILES` names a folder of more files to damage.
#[test]
fn flipped_bytes_never_crash_a_reader() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let count = std::env::var("FLIPS").map_or(80, |count| count.parse().unwrap());
    let more = std::env::var("FLIP_FILES").into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    for file in sound_files(&sandbox).into_iter().chain(more.map(|entry| fs::read(entry.unwrap().path()).unwrap())) {
        for copy in 0..count {
            let mut damaged = file.clone();
            for _ in 0..random.usize(1..5) {
                // Headers are at either end.
                let depth = random.usize(..file.len().min([100, 600, usize::MAX][copy % 3]));
                damaged[if random.u8(..3) == 0 { file.len() - 1 - depth } else { depth }] =
                    [0, 0xff, b'9', random.u8(..)][random.usize(..4)];
            }
            sandbox.write(&format!("in/{copy}"), damaged);
        }
        for error in errors(&sandbox).into_iter().flatten() {
            assert!(error.starts_with("Cannot read ") && error.lines().count() == 1, "{error}");
            assert!(!error.contains(DECODER_CRASHED), "{error}");
        }
    }
}

#[test]
fn a_header_that_promises_too_much_is_refused() {
    let sandbox = Sandbox::new();
    let files = [
        (fixtures::tiff([4_000_000_000, 1], 8, &[], "", &[0; 2]), "outside the limit"),
        (fixtures::tiff([9_000_000, 9_000_000], 16, &[], "", &[0; 2]), "outside the limit"),
        (fixtures::tiff([900_000, 900_000], 16, &[], "", &[0; 2]), "truncated"),
        (fixtures::tiff([900_000, 900_000], 16, &[(259, &[5])], "", &[0; 2]), "of memory"),
        (fixtures::tiff([1, 1], 8, &[], "ImageJ=1\nimages=999999999", &[0; 2]), "1000000 pages"),
        (fixtures::fits("SIMPLE=T; BITPIX=8; NAXIS=2; NAXIS1=90000; NAXIS2=90000", &[0]), "truncated"),
        (fixtures::tiff([1, 1], 8, &[(277, &[65281])], "", &[0; 2]), "65281 samples"),
        (b"P5 900000 900000 255 x".into(), "of memory"),
    ];
    files.iter().enumerate().for_each(|(index, (file, _))| sandbox.write(&format!("in/{index}"), file));
    for (error, (_, cause)) in errors(&sandbox).iter().zip(files) {
        assert!(error.as_ref().is_some_and(|error| error.contains(cause)), "{error:?}");
    }
}
