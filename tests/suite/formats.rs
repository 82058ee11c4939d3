//! What each format holds, and what is said when it cannot.

use greyscope::picture::SampleType::{self, F32, I16, U8, U16};
use greyscope::picture::{Calibration, Metadata};

use crate::fixtures::{self, TiffPage, tiff_of};
use crate::support::*;

#[test]
fn round_trips_are_exact_for_every_type_a_format_holds() {
    let sandbox = Sandbox::new();
    let all = &SampleType::ALL[..];
    for (name, types) in [("a.tif", all), ("a.fits", all), ("a.png", &[U8, U16]), ("a.pgm", &[U8, U16])] {
        for (&sample_type, (width, height)) in
            types.iter().flat_map(|sample_type| [(1, 1), (37, 23)].map(|size| (sample_type, size)))
        {
            let image = noise(width, height, sample_type, 4);
            assert_eq!(sandbox.save_pages(name, &[&image], &Metadata::default()), [""; 0]);
            assert_within(&sandbox.load(name).plane, &image, 0.0, name);
        }
    }
}

#[test]
fn another_reader_agrees_with_the_tiffs_written() {
    let (sandbox, pages) = (Sandbox::new(), [1, 2].map(|seed| noise(1100, 500, I16, seed)));
    sandbox.save_pages("a.tif", &[&pages[0], &pages[1]], &Metadata::default());
    let mut decoder = tiff::decoder::Decoder::new(std::io::Cursor::new(sandbox.bytes("a.tif"))).unwrap();
    decoder.next_image().unwrap();
    assert!(
        matches!(decoder.read_image().unwrap(), tiff::decoder::DecodingResult::I16(samples) if samples == pages[1].samples::<i16>())
    );
}

#[test]
fn a_type_that_does_not_fit_is_scaled_and_the_mapping_is_stated() {
    let sandbox = Sandbox::new();
    let notices = sandbox.save_pages("a.png", &[&plane(4, F32, &[-1.0, 0.0, 4.0, f64::NAN])], &Metadata::default());
    assert_eq!(values(&sandbox.load("a.png").plane), [0., 13107., 65535., 0.]);
    assert!(notices[0].contains("-1 to 4 were scaled to 0 to 65535; 1 missing"), "{notices:?}");

    let ramp: Vec<f64> = (0..256).map(|step| f64::from(step) * 16.0).collect();
    let notices = sandbox.save_pages("a.jpg", &[&plane(256, U16, &ramp)], &Metadata::default());
    assert!(notices[0].contains("0 to 4080 were scaled to 0 to 255") && notices[1].contains("lossy"), "{notices:?}");
    assert_within(
        &sandbox.load("a.jpg").plane,
        &plane(256, U16, &ramp).mapped(U8, |value| value / 16.0).unwrap(),
        1.0,
        "JPEG",
    );
}

#[test]
fn calibration_follows_a_resize_into_every_format_or_its_loss_is_stated() {
    let sandbox = Sandbox::new();
    for (size, unit, lost_in) in
        [(1.0 / 300.0, "inch", &["pgm"][..]), (0.107, "µm", &["pgm", "jpg"]), (0.002, "deg", &["pgm", "jpg", "png"])]
    {
        let metadata = Metadata { calibration: Calibration::new(size, size, unit), ..Metadata::default() };
        sandbox.save_pages("in.tif", &[&noise(10, 10, U8, 1)], &metadata);
        for format in ["tif", "fits", "png", "jpg", "pgm"] {
            let ran = sandbox
                .run(&format!("run in.tif -o out.{format} --step resize:width=20,height=40 --overwrite"))
                .succeeded();
            let found = sandbox.load(&format!("out.{format}")).metadata.calibration;
            assert_eq!(
                ran.stderr.contains("cannot hold the calibration"),
                lost_in.contains(&format),
                "{unit} in {format}"
            );
            assert_eq!(found.is_none(), lost_in.contains(&format), "{unit} in {format}");
            if let Some(found) = found.map(|found| found.in_unit(unit).unwrap_or(found)) {
                assert!(
                    (found.x * 2.0 / size - 1.0).abs() + (found.y * 4.0 / size - 1.0).abs() < 1e-6,
                    "{found:?} in {format}"
                );
            }
            assert!(
                String::from_utf8_lossy(&sandbox.bytes(&format!("out.{format}")))
                    .contains("Greyscope 0.1.0: resize:width=20")
            );
        }
    }
}

#[test]
fn netpbm_files_keep_their_stored_numbers() {
    let sandbox = Sandbox::new();
    let float_rows = [&b"Pf\n1 2\n-1.0\n"[..], &2.5f32.to_le_bytes(), &(-1f32).to_le_bytes()].concat();
    for (file, sample_type, expected) in [
        (&b"P5\n# twelve bits\n1 2\n4095\n\x0f\xff\0\x0a"[..], U16, [4095., 10.]),
        (b"P5\r\n1 2\r\n255\r\n\x0a\x07", U8, [10., 7.]),
        (b"P2 1 2 15\r\n15 # the top\r\n3", U8, [15., 3.]),
        (&float_rows, F32, [-1., 2.5]),
    ] {
        sandbox.write("in", file);
        assert_within(
            &sandbox.load("in").plane,
            &plane(1, sample_type, &expected),
            0.0,
            &String::from_utf8_lossy(file),
        );
    }
}

#[test]
fn a_photo_is_set_upright_and_its_location_is_left_behind() {
    let sandbox = Sandbox::new();
    let bright_left: Vec<f64> = (0..16 * 8).map(|index| if index % 16 < 8 { 200.0 } else { 0.0 }).collect();
    sandbox.save("plain.jpg", &plane(16, U8, &bright_left));
    let exif = [&b"Exif\0\0"[..], &fixtures::tiff([1, 1], 8, &[(274, &[6])], "GPS 48.85 N 2.29 E", &[0, 0])].concat();
    let plain = sandbox.bytes("plain.jpg");
    sandbox.write(
        "in.jpg",
        [&plain[..2], &[0xff, 0xe1], &(exif.len() as u16 + 2).to_be_bytes(), &exif, &plain[2..]].concat(),
    );
    sandbox.run("run in.jpg -o out.png").succeeded();
    let bright_top: Vec<f64> = (0..8 * 16).map(|index| if index < 64 { 200.0 } else { 0.0 }).collect();
    assert_within(&sandbox.load("out.png").plane, &plane(8, U8, &bright_top), 1.0, "the turned photo");
    assert!(!String::from_utf8_lossy(&sandbox.bytes("out.png")).contains("GPS"));
}

#[test]
fn a_png_of_many_bands_comes_back_whole_whether_they_are_smooth_or_noisy() {
    let sandbox = Sandbox::new();
    for (sample_type, width, noisy_bands) in [(U8, 4099, 3..4), (U16, 2051, 3..4), (U16, 2051, 1..8)] {
        let value = |x: usize, y: usize| {
            let grain = fastrand::Rng::with_seed((y * width + x) as u64).f64();
            let is_noisy = noisy_bands.contains(&(y / 256));
            if is_noisy { sample_type.limits().1 * grain } else { (x / 40) as f64 + (y / 256) as f64 * grain }
        };
        let most_share = if noisy_bands.len() == 1 { 2.0 / 3.0 } else { 0.95 };
        let image =
            greyscope::picture::Plane::from_fn(greyscope::picture::Size::new(width, 2000), sample_type, value).unwrap();
        sandbox.save("bands.png", &image);
        let file = sandbox.bytes("bands.png");
        assert!(sandbox.load("bands.png").plane.bytes() == image.bytes());
        assert!((file.len() as f64) < most_share * image.bytes().len() as f64);

        // The png crate skips the stream's checksum unless it is asked.
        let mut decoder = png::Decoder::new(std::io::Cursor::new(file));
        decoder.ignore_checksums(false);
        let mut reader = decoder.read_info().unwrap();
        reader.next_frame(&mut vec![0; image.bytes().len()]).and_then(|_| reader.finish()).unwrap();
    }
}

#[test]
fn credits_and_profiles_are_carried_or_named() {
    let sandbox = Sandbox::new();
    let profile = [&[0; 16][..], b"GRAY", &[0; 108]].concat();
    let page = TiffPage::new([1, 1], 8, &[0])
        .with_text(315, "An archive")
        .with_text(33432, "© CC0")
        .with_text(306, "2020:01:01 00:00:00")
        .with_entry(700, 1, 12, b"<x:xmpmeta/>")
        .with_entry(34675, 7, profile.len(), &profile);
    sandbox.write("in.tif", tiff_of(&[page]));
    let original = sandbox.info("in.tif").metadata.provenance;
    assert!(original.texts.len() == 3 && original.xmp.is_some() && original.icc_profile.is_some());
    sandbox.run("run in.tif -o out.png").succeeded();
    sandbox.run("run out.png -o out.tif").succeeded();
    assert_eq!(sandbox.info("out.tif").metadata.provenance, original);
    let told = sandbox.run("run in.tif -o out.pgm").succeeded().stderr;
    assert!(["artist", "copyright", "date", "XMP", "ICC"].iter().all(|what| told.contains(what)), "{told}");
    assert!(sandbox.run("run in.tif -o edges.tif --step sobel").succeeded().stderr.contains("ICC profile"));
}

#[test]
fn a_pngs_scale_gamma_and_text_are_read_but_no_patient_is_passed_on() {
    let sandbox = Sandbox::new();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_source_gamma(png::ScaledFloat::new(0.5));
    encoder.add_text_chunk("dcm:Name".into(), "SECRET".into()).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_chunk(png::chunk::ChunkType(*b"sCAL"), b"\x012e-6\x004e-6").unwrap();
    writer.write_image_data(&[0]).unwrap();
    writer.write_text_chunk(&png::text_metadata::TEXtChunk::new("Title", "After the pixels")).unwrap();
    writer.finish().unwrap();
    sandbox.write("in.png", file);
    assert!(sandbox.run("run in.png -o out.png").succeeded().stderr.contains("may name a person"));
    let Metadata { calibration, provenance, .. } = sandbox.info("out.png").metadata;
    assert_eq!((calibration, provenance.gamma), (Calibration::new(2e-6, 4e-6, "m"), Some(0.5)));
    assert_eq!(provenance.texts.into_values().collect::<Vec<_>>(), ["After the pixels"]);
}
