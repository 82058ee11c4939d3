//! Coordinates on the sky.

use greyscope::formats::Sky;

use crate::fixtures::fits;
use crate::support::*;
use crate::user::User;

fn header(projection: &str) -> Vec<u8> {
    let grid = "CRPIX1=10.5; CRPIX2=30; CRVAL1=359.5; CRVAL2=-62.25; CD1_1=-0.2; CD1_2=0.03; CD2_1=0.02; CD2_2=0.21";
    fits(&format!("SIMPLE=T; BITPIX=8; NAXIS=2; NAXIS1=64; NAXIS2=48; {projection}; {grid}"), &[7; 64 * 48])
}

#[test]
fn positions_agree_with_astropy() {
    for (projection, expected) in [
        ("CTYPE1='RA---TAN'; CTYPE2='DEC--TAN'", [338.9002767, -64.6191349]),
        ("CTYPE1='RA---SIN'; CTYPE2='DEC--SIN'", [338.5936485, -64.6303976]),
        ("CTYPE1='RA---ARC'; CTYPE2='DEC--ARC'", [338.6978807, -64.6266414]),
        ("CTYPE1='RA---STG'; CTYPE2='DEC--STG'", [338.7491180, -64.6247676]),
        ("CTYPE1='RA---ZEA'; CTYPE2='DEC--ZEA'", [338.6720718, -64.6275784]),
        ("CTYPE1='GLON-TAN'; CTYPE2='GLAT-TAN'; LONPOLE=170", [339.6058485, -66.2352695]),
        (
            "CTYPE1='RA---TAN-SIP'; CTYPE2='DEC--TAN-SIP'; A_ORDER=2; B_ORDER=2; A_2_0=0.001; B_1_1=-0.002",
            [338.6055703, -64.1522537],
        ),
        (
            "CTYPE1='RA---TPV'; CTYPE2='DEC--TPV'; PV1_1=1.01; PV1_5=0.002; PV1_11=0.0001; PV2_0=0.1; PV2_1=1; PV2_4=0.003",
            [339.1450590, -64.5054554],
        ),
    ] {
        let found = Sky::of(&first_page(&header(projection)).metadata).unwrap().position(50.0, 40.0).unwrap();
        assert!([0, 1].iter().all(|&axis| (found[axis] - expected[axis]).abs() < 1e-6), "{projection}: {found:?}");
    }
}

#[test]
fn the_pointer_gives_coordinates_or_none_but_never_offsets_in_degrees() {
    let sandbox = Sandbox::new();
    sandbox.write("known.fits", header("CTYPE1='RA---TAN'; CTYPE2='DEC--TAN'"));
    sandbox.write("unknown.fits", header("CTYPE1='RA---HPX'; CTYPE2='DEC--HPX'"));
    let mut user = User::new(&sandbox);
    user.drop_file("unknown.fits");
    user.sees("by the reference");
    user.harness.hover_at(user.on_canvas(0.5, 0.5) + eframe::egui::vec2(20.0, 2.0));
    user.sees("x 33, y 24");
    assert_eq!([user.count("RA "), user.count("   at ")], [0, 0]);
    user.drop_file("known.fits");
    user.sees("RA 23:15:26.68, Dec -62:38:11.2");
}
