//! The many ways in which a TIFF stores grey.

use std::sync::Arc;

use greyscope::formats::Picture;
use greyscope::picture::SampleType::{self, F32, I16, U8, U16};
use greyscope::picture::{Axis, Calibration, Channel, Info, Metadata, PagePosition};

use crate::fixtures::{TiffPage, tiff, tiff_of};
use crate::support::*;

#[track_caller]
fn check(file: Vec<u8>, sample_type: SampleType, expected: &[f64]) -> Page {
    let page = first_page(&file);
    assert_eq!((page.plane.sample_type(), &values(&page.plane)[..]), (sample_type, expected));
    page
}

#[test]
fn every_depth_keeps_its_numbers() {
    let (signed, float): (&[_], &[_]) = (&[(339, &[2][..])], &[(339, &[3][..])]);
    check(tiff([3, 2], 1, &[], "", &[0b1010_0000, 0b0100_0000]), U8, &[255., 0., 255., 0., 255., 0.]);
    check(tiff([2, 1], 4, &[], "", &[0x1f]), U8, &[17., 255.]);
    check(tiff([3, 1], 12, &[], "", &[0xff, 0xf0, 0x01, 0x80, 0x00]), U16, &[4095., 1., 2048.]);
    check(tiff([2, 1], 8, signed, "", &[0x80, 0x7f]), I16, &[-128., 127.]);
    check(tiff([1, 1], 16, signed, "", &[0xfc, 0x18]), I16, &[-1000.]);
    check(tiff([1, 1], 24, &[], "", &[1, 0, 2]), F32, &[65538.]);
    check(tiff([1, 1], 16, float, "", &[0xc1, 0]), F32, &[-2.5]);
    check(tiff([2, 1], 24, float, "", &[0xc0, 0x40, 0, 0x3f, 0, 1]), F32, &[-2.5, 1.0 + 1.0 / 65536.0]);
    assert!(check(tiff([1, 1], 64, float, "", &0.5f64.to_be_bytes()), F32, &[0.5]).notices.is_empty());
    assert!(
        check(tiff([1, 1], 32, &[], "", &16_777_217u32.to_be_bytes()), F32, &[16_777_216.]).notices[0]
            .contains("rounded")
    );
}

#[test]
fn min_is_white_palettes_and_colour_become_grey() {
    check(tiff([2, 1], 8, &[(262, &[0])], "", &[0, 200]), U8, &[255., 55.]);
    let palette: &[(u16, &[u32])] = &[(262, &[3]), (320, &[65535, 0, 0, 65535, 0, 0])];
    assert!(check(tiff([2, 1], 1, palette, "", &[0x40]), U8, &[54., 182.]).notices[0].contains("luma"));
    let lut: Vec<u32> = (0..768).map(|index| index % 7 * 257).collect();
    check(tiff([2, 1], 8, &[(262, &[3]), (320, &lut)], "ImageJ=1.54f\n", &[9, 200]), U8, &[9., 200.]);
    let rgba = tiff([1, 1], 8, &[(262, &[2]), (277, &[4]), (338, &[2])], "", &[100, 200, 50, 7]);
    assert_eq!(check(rgba, U8, &[168.]).notices.len(), 2);
}

#[test]
fn compressions_predictors_and_tiles_change_nothing() {
    let (expected, differences) = ([1000., 1001., 999.], [0x03, 0xe8, 0, 1, 0xff, 0xfe]);
    let deflate = fdeflate::compress_to_vec(&differences);
    let lzw = weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8).encode(&differences).unwrap();
    let zstd = zstd::bulk::compress(&differences, 1).unwrap();
    for (compression, data) in [(8, deflate), (5, lzw), (50000, zstd)] {
        check(tiff([3, 1], 16, &[(259, &[compression]), (317, &[2])], "", &data), U16, &expected);
    }
    check(tiff([5, 1], 8, &[(259, &[32773])], "", &[0xfe, 7, 1, 8, 9]), U8, &[7., 7., 7., 8., 9.]);
    // Two white pixels and three black, in the fax codes 0111 and 10, with and without a line's end before them.
    check(tiff([5, 1], 1, &[(259, &[2]), (262, &[0])], "", &[0b0111_1000]), U8, &[255., 255., 0., 0., 0.]);
    check(
        tiff([5, 1], 1, &[(259, &[3]), (262, &[0]), (266, &[2])], "", &[0, 0xe8, 0x01]),
        U8,
        &[255., 255., 0., 0., 0.],
    );
    let tiles: Vec<u8> = [1, 2].iter().flat_map(|&value| [value; 256]).collect();
    let tags: &[(u16, &[u32])] = &[(322, &[16]), (323, &[16]), (324, &[8, 264]), (325, &[256, 256])];
    check(tiff([17, 1], 8, tags, "", &tiles), U8, &[&[1.; 16][..], &[2.]].concat());
}

#[test]
fn orientation_turns_the_pixels_and_their_calibration() {
    let upright: [[f64; 6]; 8] = [
        [1., 2., 3., 4., 5., 6.],
        [3., 2., 1., 6., 5., 4.],
        [6., 5., 4., 3., 2., 1.],
        [4., 5., 6., 1., 2., 3.],
        [1., 4., 2., 5., 3., 6.],
        [4., 1., 5., 2., 6., 3.],
        [6., 3., 5., 2., 4., 1.],
        [3., 6., 2., 5., 1., 4.],
    ];
    for (code, expected) in (1..).zip(upright) {
        let file = tiff([3, 2], 8, &[(274, &[code]), (282, &[100, 1]), (283, &[200, 1])], "", &[1, 2, 3, 4, 5, 6]);
        let (x, y) = if code < 5 { (0.01, 0.005) } else { (0.005, 0.01) };
        assert_eq!(check(file, U8, &expected).metadata.calibration, Calibration::new(x, y, "inch"));
    }
}

#[test]
fn an_imagej_stack_with_one_directory_has_all_its_pages_and_keeps_its_description() {
    let sandbox = Sandbox::new();
    let description =
        "ImageJ=1.54f\nimages=6\nchannels=2\nframes=3\nunit=\\u00B5m\nspacing=0.5\nfinterval=2\nxorigin=1\n";
    sandbox.write(
        "in.tif",
        tiff([1, 1], 8, &[(282, &[4, 1]), (283, &[4, 1]), (296, &[1])], description, &[1, 2, 3, 4, 5, 6]),
    );
    sandbox.run("run in.tif -o out.tif --step scale-up2").succeeded();
    let pages = sandbox.load_pages("out.tif");
    assert_eq!(pages.iter().map(|page| page.plane.value(1, 1)).collect::<Vec<_>>(), [1., 2., 3., 4., 5., 6.]);
    let Info { extent, metadata, .. } = sandbox.info("out.tif");
    let size = Calibration { z: Some(0.5), ..Calibration::new(0.125, 0.125, "µm").unwrap() };
    assert_eq!((metadata.calibration, metadata.origin, metadata.interval), (Some(size), Some([2.0, 0.0]), Some(2.0)));
    assert_eq!((extent.along(Axis::C), extent.along(Axis::T)), (2, 3));
    assert!(Picture::from_bytes("it", &tiff([100, 1], 8, &[], description, &[0; 100])).is_err());
}

#[test]
fn labels_and_luts_are_kept_but_not_a_dicom_header_among_them() {
    let (sandbox, page) = (Sandbox::new(), noise(3, 2, U16, 1));
    let stack = |label: &str| {
        let channel = |name: &str, level: u8| Channel {
            name: name.into(),
            lut: Some(vec![level; 768]),
            window: Some((f64::from(level), 4095.0)),
            wavelength: None,
        };
        let metadata = Metadata {
            imagej_properties: vec![("tunit".into(), "beats\nimages=9".into())],
            description: "Objective 63x".into(),
            labels: Arc::new([(PagePosition::default().with(Axis::C, 1), label.into())].into()),
            channels: vec![channel("DAPI ✓", 1), channel("GFP", 2)],
            ..Metadata::default()
        };
        Info { extent: Info::of_plane(&page).extent.with(Axis::C, 2), sample_type: U16, metadata }
    };
    sandbox.save_image("in.tif", &stack("well 3\n0010,0030  Birth Date: SECRET"), &[&page, &page]);
    assert!(sandbox.run("run in.tif -o out.tif").succeeded().stderr.contains("may name the patient"));
    let mut saved = sandbox.info("out.tif");
    saved.metadata.history.clear();
    assert_eq!(saved, stack("well 3"));
    assert!(
        sandbox.run("run in.tif -o out.png").succeeded().stderr.contains("PNG cannot hold the stack's description")
    );
}

#[test]
fn ome_gives_pixel_sizes_and_keeps_its_order_of_pages() {
    let sandbox = Sandbox::new();
    let xml = r#"<OME><Image><Pixels DimensionOrder="XYZCT" SizeZ="2" SizeC="2" SizeT="1" PhysicalSizeX="200"
        PhysicalSizeXUnit="nm" PhysicalSizeY="0.4" PhysicalSizeZ="1"/></Image></OME>"#;
    let pages = [1, 2, 3, 4].map(|value| TiffPage::new([1, 1], 8, &[value]).with_text(270, xml));
    sandbox.write("in.tif", tiff_of(&pages));
    sandbox.run("run in.tif -o out.tif --step scale-up2").succeeded();
    let info = sandbox.info("out.tif");
    let size = info.metadata.calibration.clone().unwrap();
    assert!((size.x - 100.0).abs() + (size.y - 200.0).abs() < 1e-9 && size.unit == "nm", "{size:?}");
    assert!((size.z.unwrap() - 1000.0).abs() < 1e-9, "{size:?}");
    assert_eq!(info.page_axes(), [Axis::C, Axis::Z]);
    assert_eq!(sandbox.load_pages("out.tif")[2].plane.value(1, 1), 3.0);
}
