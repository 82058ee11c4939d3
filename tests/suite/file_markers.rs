//! Pixels that are no measurement: those that a marker says are missing, and flags.

use greyscope::picture::MissingMarker;
use greyscope::picture::SampleType::{I16, U16};

use crate::fixtures::{Element, dicom, fits};
use crate::support::*;

#[test]
fn padding_is_not_blurred_in_and_an_integer_result_keeps_its_marker() {
    let sandbox = Sandbox::pocl();
    let elements: [Element; 3] =
        [(0x28, 0x103, "US", &[1, 0]), (0x28, 0x120, "SS", &(-2000i16).to_le_bytes()), (0x28, 0x1052, "DS", b"-1024")];
    sandbox.write("ct/a", dicom(&elements, bytemuck::cast_slice(&[-2000i16, 24, 24, -2000, 24, 24])));
    sandbox.write("ct/b", dicom(&elements, bytemuck::cast_slice(&[24i16; 6])));
    for name in ["out.tif", "out.fits"] {
        let told = sandbox.run(&format!("run ct -o {name} --step gaussian")).succeeded().stderr;
        assert!(!told.contains("missing") && !told.contains("differ in type"), "{told}");
        let page = sandbox.load(name);
        assert_eq!(page.metadata.missing_marker, Some(MissingMarker { sample_type: I16, value: -3024.0 }));
        assert!(page.plane.value(0, 1).is_nan() && page.plane.value(1, 1) == -1000.0, "{name}");
    }
}

#[test]
fn the_user_can_state_markers_and_no_other_pixel_takes_one() {
    let sandbox = Sandbox::new();
    sandbox.save("in.tif", &plane(4, U16, &[0.0, 9.0, 100.0, 200.0]));
    let info = sandbox.run("info in.tif --missing 0 --missing 9 --missing -1 --json").succeeded().json();
    assert_eq!(
        (info["missing"].as_u64(), info["min"].as_f64(), info["type"].as_str()),
        (Some(2), Some(100.0), Some("u16"))
    );

    let told = sandbox.run("run in.tif -o out.pgm --missing 0 --step levels:black=9,white=200").succeeded().stderr;
    assert_eq!(values(&sandbox.load("out.pgm").plane)[..2], [0.0, 1.0]);
    assert!(told.contains("1 pixel was changed by 1") && told.contains("PGM cannot state"), "{told}");
}

#[test]
fn flags_follow_the_geometry_and_stay_integers() {
    let sandbox = Sandbox::new();
    let extension = |cards: &str, data: &[u8]| {
        fits(&format!("XTENSION='IMAGE   '; BITPIX=32; NAXIS=2; NAXIS1=2; NAXIS2=1; PCOUNT=0; GCOUNT=1; {cards}"), data)
    };
    let flags = extension("EXTNAME='DQ'; BZERO=2147483648", &[0x80, 0, 0, 0, 0x80, 0, 8, 0]);
    let science = extension("EXTNAME='SCI'", &[0, 0, 0, 0, 0, 0, 8, 0]);
    sandbox.write("in.fits", [fits("SIMPLE=T; BITPIX=8; NAXIS=0", &[]), science, flags].concat());
    let ran =
        sandbox.run("run in.fits -o out.fits --step gaussian --step scale-up2 --step flip --step sobel").succeeded();
    assert!(ran.stderr.contains("DQ holds flags"), "{}", ran.stderr);
    let page = sandbox.load_pages("out.fits").remove(1);
    assert!(page.metadata.holds_flags);
    assert_eq!(values(&page.plane), [2048., 2048., 0., 0.].repeat(2));
}

#[test]
fn flags_and_markers_follow_steps_across_pages() {
    let sandbox = Sandbox::new();
    let cube = |cards: &str, data: &[u8]| {
        fits(
            &format!(
                "XTENSION='IMAGE   '; BITPIX=8; NAXIS=3; NAXIS1=1; NAXIS2=1; NAXIS3=2; PCOUNT=0; GCOUNT=1; {cards}"
            ),
            data,
        )
    };
    let file =
        [fits("SIMPLE=T; BITPIX=8; NAXIS=0", &[]), cube("BLANK=255", &[7, 255]), cube("EXTNAME='MASK'", &[0, 8])];
    sandbox.write("in.fits", file.concat());
    for (step, expected) in [
        ("project", vec![7., 8.]),
        ("resize:z=2", vec![7., 7., -1., -1., 0., 0., 8., 8.]),
        ("select:z=2", vec![-1., 8.]),
    ] {
        sandbox.run(&format!("run in.fits -o out.fits --overwrite --step {step}")).succeeded();
        let pages = sandbox.load_pages("out.fits");
        let found: Vec<f64> = pages.iter().map(|page| page.plane.value(0, 0).max(-1.0)).collect();
        assert!(found == expected && pages[0].metadata.missing_marker.is_some(), "{step}: {found:?}");
    }
}

#[test]
fn flags_keep_all_their_32_bits() {
    let sandbox = Sandbox::new();
    let stored = |flags: &[u32]| flags.iter().flat_map(|flag| (flag ^ 1 << 31).to_be_bytes()).collect::<Vec<u8>>();
    let extension = |name: &str, flags: &[u32]| {
        let cards = "XTENSION='IMAGE   '; BITPIX=32; NAXIS=2; NAXIS1=3; NAXIS2=1; PCOUNT=0; GCOUNT=1; BZERO=2147483648";
        fits(&format!("{cards}; EXTNAME='{name}'"), &stored(flags))
    };
    let top = 1 << 31;
    for (name, flags) in [("a.fits", [top + 2, top + 5, 1]), ("b.fits", [top + 1, u32::MAX, top + 2])] {
        let file = [fits("SIMPLE=T; BITPIX=8; NAXIS=0", &[]), extension("SCI", &[0; 3]), extension("DQ", &flags)];
        sandbox.write(name, file.concat());
    }
    // NumPy's usual integers have 64 bits.
    let cards = "XTENSION='IMAGE   '; BITPIX=64; NAXIS=2; NAXIS1=1; NAXIS2=1; PCOUNT=0; GCOUNT=1; EXTNAME='MASK'";
    let mask = fits(cards, &u64::from(top + 1).to_be_bytes());
    sandbox.write("c.fits", [fits("SIMPLE=T; BITPIX=8; NAXIS=0", &[]), extension("SCI", &[0; 3]), mask].concat());
    for (arguments, expected) in [
        ("c.fits", vec![top + 1]),
        ("a.fits --step flip", vec![1, top + 5, top + 2]),
        ("a.fits b.fits", vec![top + 2, top + 5, 1, top + 1, u32::MAX, top + 2]),
        ("a.fits b.fits --step project", vec![top + 2, u32::MAX, top + 2]),
    ] {
        let told = sandbox.run(&format!("run {arguments} -o out.fits --overwrite")).succeeded().stderr;
        let file = sandbox.bytes("out.fits");
        assert_eq!(file[file.len() - 2880..][..4 * expected.len()], stored(&expected), "{arguments}");
        assert!(told.contains("Only a FITS output keeps every bit"), "{told}");
    }
}
