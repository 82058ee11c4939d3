use greyscope::formats::Picture;
use greyscope::picture::SampleType::{F32, I16, U8, U16};
use greyscope::picture::{Calibration, MissingMarker};

use crate::fixtures::{Element, dicom, dicom_compressed, dicom_deep_jpeg, dicom_element, dicom_item, dicom_rle};
use crate::support::*;

#[test]
fn a_ct_slice_keeps_its_hounsfield_units_and_loses_its_patient() {
    let sandbox = Sandbox::new();
    let elements: [Element; 6] = [
        (0x28, 0x30, "DS", b"0.5\\0.25"),
        (0x28, 0x101, "US", &[12, 0]),
        (0x28, 0x103, "US", &[1, 0]),
        (0x28, 0x1050, "DS", b"40\\600"),
        (0x28, 0x1051, "DS", b"400\\2000"),
        (0x28, 0x1052, "DS", b"-1024"),
    ];
    // The bits above the twelve that are stored hold rubbish.
    sandbox.write("slice", dicom(&elements, bytemuck::cast_slice(&[1928u16, 0, 0x0fff, 0xf001, 2047, 0x0800])));
    let expected = plane(3, I16, &[904., -1024., -1025., -1023., 1023., -3072.]);
    assert_eq!(sandbox.load("slice").metadata.window, Some((-160.0, 240.0)));
    for output in ["out.tif", "out.fits"] {
        sandbox.run(&format!("run slice -o {output}")).succeeded();
        let page = sandbox.load(output);
        assert_within(&page.plane, &expected, 0.0, output);
        assert_eq!(page.metadata.calibration, Calibration::new(0.25, 0.5, "mm"));
        assert!(!String::from_utf8_lossy(&sandbox.bytes(output)).contains("SECRET"));
    }
}

#[test]
fn each_frame_has_its_own_rescale() {
    let sandbox = Sandbox::new();
    let frame = |slope: &[u8]| {
        dicom_item(&dicom_element((0x28, 0x9145, "SQ", &dicom_item(&dicom_element((0x28, 0x1053, "DS", slope))))))
    };
    let frames = [frame(b"1"), frame(b"0.5")].concat();
    let elements: [Element; 3] =
        [(0x28, 0x04, "CS", b"MONOCHROME1"), (0x28, 0x08, "IS", b"2"), (0x5200, 0x9230, "SQ", &frames)];
    sandbox.write("in.dcm", dicom(&elements, bytemuck::cast_slice(&[3u16; 12])));
    let describe = |page: &Page| (page.plane.sample_type(), page.plane.value(2, 1), page.metadata.shown_inverted);
    assert_eq!(
        sandbox.load_pages("in.dcm").iter().map(describe).collect::<Vec<_>>(),
        [(F32, 3.0, true), (F32, 1.5, true)]
    );
}

#[test]
fn a_compressed_frame_is_expanded() {
    let sandbox = Sandbox::new();
    sandbox.write("in.dcm", dicom_rle([1, 256, 4095, 0, 65535, 7]));
    assert_within(&sandbox.load("in.dcm").plane, &plane(3, U16, &[1., 256., 4095., 0., 65535., 7.]), 0.0, "RLE");
}

fn read(elements: &[Element], samples: [u16; 6]) -> Page {
    first_page(&dicom(elements, bytemuck::cast_slice(&samples)))
}

fn sequence(elements: &[Element]) -> Vec<u8> {
    dicom_item(&elements.iter().copied().flat_map(dicom_element).collect::<Vec<u8>>())
}

#[test]
fn numbers_of_unknown_type_are_numbers() {
    let page = read(
        &[(0x28, 0x30, "UN", b"0.5\\0.5"), (0x28, 0x103, "UN", &[1, 0]), (0x28, 0x1052, "UN", b"-1024")],
        [65535; 6],
    );
    assert_eq!((page.plane.value(0, 0), page.metadata.calibration), (-1025.0, Calibration::new(0.5, 0.5, "mm")));
}

#[test]
fn every_kind_of_mapping_is_applied() {
    let table = sequence(&[(0x28, 0x3002, "US", &[2, 0, 3, 0, 16, 0]), (0x28, 0x3006, "OW", &[10, 0, 20, 0])]);
    let real = sequence(&[(0x40, 0x9224, "FD", &1f64.to_le_bytes()), (0x40, 0x9225, "FD", &0.25f64.to_le_bytes())]);
    let high_bits: [Element; 2] = [(0x28, 0x101, "US", &[14, 0]), (0x28, 0x102, "US", &[15, 0])];
    let cases: [(&[Element], [f64; 3]); 5] = [
        (&[(0x3004, 0x0e, "DS", b"0.5")], [0., 2., 4.]),
        (&[(0x28, 0x3000, "SQ", &table)], [10., 20., 20.]),
        // The same table, as one for display, changes no value.
        (&[(0x28, 0x3010, "SQ", &table)], [0., 4., 8.]),
        (&[(0x40, 0x9096, "SQ", &real)], [1., 2., 3.]),
        (&high_bits, [0., 1., 2.]),
    ];
    for (elements, expected) in cases {
        assert_eq!(values(&read(elements, [0, 4, 8, 0, 0, 0]).plane)[..3], expected, "{elements:?}");
    }
}

#[test]
fn padding_is_missing_where_a_pixel_has_it() {
    let elements: [Element; 3] =
        [(0x28, 0x103, "US", &[1, 0]), (0x28, 0x120, "US", &(-2000i16).to_le_bytes()), (0x28, 0x1052, "DS", b"-1024")];
    let padded = read(&elements, [-2000i16 as u16, 24, 24, 24, 24, 24]);
    assert!(padded.plane.value(0, 0).is_nan() && padded.plane.value(1, 0) == -1000.0);
    assert_eq!(padded.metadata.missing_marker, Some(MissingMarker { sample_type: I16, value: -3024.0 }));
    assert_eq!(read(&elements, [24; 6]).plane.sample_type(), I16);
}

#[test]
fn palettes_single_bits_and_files_without_a_preamble_are_read() {
    let descriptor = [2, 0, 5, 0, 16, 0];
    let mut elements: Vec<Element> = vec![(0x28, 0x04, "CS", b"PALETTE COLOR")];
    for colour in 0..3 {
        elements.push((0x28, 0x1101 + colour, "US", &descriptor));
        elements.push((0x28, 0x1201 + colour, "OW", &[0, 1, 0, 2]));
    }
    assert_eq!(values(&read(&elements, [0, 5, 6, 9, 0, 0]).plane)[..4], [256., 256., 512., 512.]);

    // The second frame starts within a byte.
    let bits = dicom(&[(0x28, 0x08, "IS", b"2"), (0x28, 0x100, "US", &[1, 0])], &[0b0100_0001, 0b0000_1000]);
    let frames = pages_of(&Picture::from_bytes("it", &bits).unwrap());
    assert_eq!(values(&frames[1].plane), [255., 0., 0., 0., 0., 255.]);

    let whole = dicom(&[(0x08, 0x08, "CS", b"ORIGINAL")], bytemuck::cast_slice(&[7u16; 6]));
    let data_set = whole.windows(6).position(|bytes| bytes == b"\x08\0\x08\0CS").unwrap();
    for start in [128, 132, data_set] {
        assert_eq!(values(&first_page(&whole[start..]).plane), [7.; 6]);
    }
}

#[test]
fn frames_are_sorted_and_spaced_by_their_positions() {
    let frame =
        |position: &str| sequence(&[(0x20, 0x9113, "SQ", &sequence(&[(0x20, 0x32, "DS", position.as_bytes())]))]);
    let frames = [frame("0\\0\\5"), frame("0\\0\\0"), frame("0\\0\\10")].concat();
    let elements: [Element; 3] =
        [(0x28, 0x08, "IS", b"3"), (0x28, 0x30, "DS", b"1\\1"), (0x5200, 0x9230, "SQ", &frames)];
    let page = first_page(&dicom(&elements, bytemuck::cast_slice(&[[1u16; 6], [2; 6], [3; 6]])));
    assert_eq!((page.plane.value(0, 0), page.metadata.calibration.unwrap().z), (2.0, Some(5.0)));
}

#[test]
fn lossy_jpeg_of_twelve_bits_is_read() {
    assert_eq!(values(&first_page(&dicom_deep_jpeg()).plane), [[3048.; 8], [1048.; 8]].concat().repeat(8));
}

#[test]
fn an_empty_attribute_is_an_absent_one() {
    let table = sequence(&[(0x28, 0x3002, "US", &[]), (0x28, 0x3006, "US", &[])]);
    let elements: [Element; 3] = [(0x28, 0x120, "US", &[]), (0x28, 0x1053, "DS", &[]), (0x28, 0x3000, "SQ", &table)];
    assert_eq!(values(&read(&elements, [7; 6]).plane), [7.; 6]);
}

#[test]
fn scanned_films_and_portal_images_have_their_pixel_size() {
    for (group, element) in [(0x18, 0x1164), (0x18, 0x2010), (0x3002, 0x11)] {
        let page = read(&[(group, element, "DS", b"0.5\\0.25")], [0; 6]);
        assert_eq!(page.metadata.calibration, Calibration::new(0.25, 0.5, "mm"));
    }
}

#[test]
fn the_tiles_of_a_slide_are_not_taken_for_slices() {
    let elements: [Element; 3] =
        [(0x18, 0x88, "DS", b"1"), (0x28, 0x08, "IS", b"2"), (0x48, 0x06, "UL", &[6, 0, 0, 0])];
    let picture = Picture::from_bytes("it", &dicom(&elements, &[0; 24])).unwrap();
    assert!(picture.images()[0].has_unnamed_axis() && picture.notices()[0].to_string().contains("each tile is a page"));
}

#[test]
fn a_sequence_of_unknown_type_is_read_with_or_without_a_length() {
    let untyped = |group: u16, element: u16, length: u32, value: &[u8]| {
        [&group.to_le_bytes()[..], &element.to_le_bytes(), &length.to_le_bytes(), value].concat()
    };
    let item = dicom_item(&untyped(0x40, 0x9225, 8, &0.25f64.to_le_bytes()));
    let stated = dicom(&[(0x40, 0x9096, "UN", &item)], bytemuck::cast_slice(&[8u16; 6]));
    let start = stated.windows(item.len()).position(|bytes| bytes == item).unwrap();
    let end = untyped(0xfffe, 0xe0dd, 0, &[]);
    let open_ended = [&stated[..start - 4], &[0xff; 4], &item, &end, &stated[start + item.len()..]].concat();
    for file in [stated, open_ended] {
        assert_eq!(values(&first_page(&file).plane), [2.; 6]);
    }
}

#[test]
fn a_compressed_frame_is_held_to_its_headers_size_and_widened_to_its_depth() {
    let sandbox = Sandbox::new();
    let read = |width: usize| {
        let name = format!("{width}.jpg");
        sandbox.save(&name, &plane(width, U8, &vec![200.; 2 * width]));
        let file = dicom_compressed("1.2.840.10008.1.2.4.50", &[], &sandbox.bytes(&name));
        Picture::from_bytes("it", &file).unwrap().read_page(0, Default::default())
    };
    assert_eq!(values(read(3).unwrap().plane()), [200.; 6]);
    for width in [2, 30] {
        assert!(read(width).err().unwrap().to_string().contains("does not have the size that its header states"));
    }
}
