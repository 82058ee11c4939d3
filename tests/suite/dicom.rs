use greyscope::picture::Calibration;
use greyscope::picture::SampleType::{F32, I16, U16};

use crate::fixtures::{Element, dicom, dicom_element, dicom_item, dicom_rle};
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
