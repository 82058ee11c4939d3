use greyscope::picture::SampleType::{F32, I16, U8, U16};

use crate::fixtures::fits;
use crate::support::*;

fn number(sandbox: &Sandbox, file: &str, key: &str) -> f64 {
    let header = sandbox.load(file).metadata.fits.unwrap();
    let card = header.cards.iter().find(|card| card[..8].trim() == key);
    card.map_or(0.0, |card| card[10..].split('/').next().unwrap().trim().parse().unwrap())
}

#[test]
fn scaling_blanks_and_row_order_are_applied() {
    let column = "NAXIS=2; NAXIS1=1; NAXIS2=2";
    for (bitpix, cards, data, sample_type, top_and_bottom) in [
        (8, "", &[1, 2][..], U8, [2., 1.]),
        (8, "BZERO=-128", &[0, 255], I16, [127., -128.]),
        (16, "BZERO=32768", &[0x80, 0, 0x7f, 0xff], U16, [65535., 0.]),
        (16, "BSCALE=0.5; BZERO=1.0D1", &[0xff, 0xff, 0, 3], F32, [11.5, 9.5]),
        (16, "BLANK=-1", &[0xff, 0xff, 0, 3], F32, [3., f64::NAN]),
        (32, "", &[0, 1, 0, 0, 0xff, 0xff, 0xff, 0xff], F32, [-1., 65536.]),
        (-64, "", &[1.5f64.to_be_bytes(), f64::NAN.to_be_bytes()].concat(), F32, [f64::NAN, 1.5]),
    ] {
        let file = fits(&format!("SIMPLE=T; BITPIX={bitpix}; {column}; {cards}"), data);
        let page = first_page(&file);
        assert_within(&page.plane, &plane(1, sample_type, &top_and_bottom), 0.0, cards);
    }
}

#[test]
fn extensions_cubes_and_other_cards_are_kept() {
    let sandbox = Sandbox::new();
    let extension = |axes: &str, name: &str, data: &[u8]| {
        fits(&format!("XTENSION='IMAGE   '; BITPIX=8; {axes}; PCOUNT=0; GCOUNT=1; EXTNAME='{name}'"), data)
    };
    let file = [
        fits("SIMPLE=T; BITPIX=8; NAXIS=0; OBJECT='M 13    ' / a cluster; HISTORY flat-fielded", &[]),
        extension("NAXIS=3; NAXIS1=1; NAXIS2=1; NAXIS3=2", "SCI", &[1, 2]),
        extension("NAXIS=2; NAXIS1=2; NAXIS2=1", "ERR", &[3, 3]),
    ];
    sandbox.write("in.fits", file.concat());
    sandbox.run("run in.fits -o out.fits --step scale-up2").succeeded();
    let (pages, text) =
        (sandbox.load_pages("out.fits"), String::from_utf8_lossy(&sandbox.bytes("out.fits")).into_owned());
    assert_eq!(
        pages.iter().map(|page| (page.plane.size().width, page.plane.value(0, 0))).collect::<Vec<_>>(),
        [(2, 1.), (2, 2.), (4, 3.)]
    );
    for kept in ["OBJECT  = 'M 13    ' / a cluster", "HISTORY flat-fielded", "'SCI'", "'ERR'", "HISTORY Greyscope"] {
        assert_eq!(text.matches(kept).count(), if kept.ends_with("scope") { 2 } else { 1 }, "{kept}");
    }
    assert!(sandbox.run("run in.fits -o out.tif").succeeded().stderr.contains("TIFF cannot hold the FITS header"));
}

/// The intermediate world coordinates of a FITS pixel, with SIP, from either form of the matrix.
fn world(sandbox: &Sandbox, file: &str, pixel: [f64; 2]) -> [f64; 2] {
    let get = |key: String| number(sandbox, file, &key);
    let [u, v] = [0, 1].map(|axis| pixel[axis] - get(format!("CRPIX{}", axis + 1)));
    let bend = |name: &str| {
        [(2, 0), (1, 1), (0, 2)]
            .iter()
            .map(|(p, q)| get(format!("{name}_{p}_{q}")) * u.powi(*p) * v.powi(*q))
            .sum::<f64>()
    };
    let offsets = [u + bend("A"), v + bend("B")];
    [1, 2].map(|i| {
        [1, 2]
            .iter()
            .map(|j| {
                (get(format!("CD{i}_{j}")) + get(format!("CDELT{i}")) * get(format!("PC{i}_{j}"))) * offsets[j - 1]
            })
            .sum()
    })
}

#[test]
fn every_point_keeps_its_place_on_the_sky() {
    let sandbox = Sandbox::new();
    let common = "SIMPLE=T; BITPIX=8; NAXIS=2; NAXIS1=6; NAXIS2=4; CRPIX1=2.0; CRPIX2=3.5; A_ORDER=2; B_ORDER=2; A_2_0=0.01; A_1_1=0.02; B_0_2=-0.03";
    for matrix in [
        "CD1_1=-0.2; CD1_2=0.05; CD2_1=0.04; CD2_2=0.3",
        "CDELT1=-2.0; CDELT2=3.0; PC1_1=0.8; PC1_2=-0.6; PC2_1=0.6; PC2_2=0.8",
    ] {
        sandbox.write("in.fits", fits(&format!("{common}; {matrix}"), &[0; 24]));
        let agree = |old: [f64; 2], new: [f64; 2]| {
            let (before, after) = (world(&sandbox, "in.fits", old), world(&sandbox, "out.fits", new));
            assert!(
                (before[0] - after[0]).abs() + (before[1] - after[1]).abs() < 1e-12,
                "{matrix}: {before:?}, {after:?}"
            );
        };
        sandbox.run("run in.fits -o out.fits --step resize:width=15,height=6 --overwrite").succeeded();
        agree([0.5, 0.5], [0.5, 0.5]);
        agree([6.5, 2.5], [15.5, 3.5]);

        // A quarter turn clockwise takes the top left pixel to the top right.
        sandbox.run("run in.fits -o out.fits --step rotate --overwrite").succeeded();
        agree([1., 4.], [4., 6.]);
        agree([5., 2.], [2., 2.]);
        sandbox.run("run in.fits -o out.fits --step crop:x=1,height=3 --step flip --overwrite").succeeded();
        agree([2., 4.], [5., 3.]);
        agree([6., 2.], [1., 1.]);
    }
}

const SQUARE: &str = "BITPIX=8; NAXIS=2; NAXIS1=2; NAXIS2=2";

fn text_of(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8_lossy(&sandbox.bytes(name)).into_owned()
}

#[test]
fn a_gzipped_file_is_read_and_named_as_a_plain_one() {
    let sandbox = Sandbox::new();
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, &fits(&format!("SIMPLE=T; {SQUARE}"), &[1, 2, 3, 4])).unwrap();
    sandbox.write("in/a.fits.gz", encoder.finish().unwrap());
    sandbox.run("run in -o out").succeeded();
    assert_eq!(values(&sandbox.load("out/a.fits").plane), [3., 4., 1., 2.]);
}

#[test]
fn rows_that_are_stored_from_the_top_stay_so() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "in.fits",
        fits(&format!("SIMPLE=T; {SQUARE}; ROWORDER='TOP-DOWN'; CRPIX1=1.0; CRPIX2=2.0"), &[1, 2, 3, 4]),
    );
    assert_eq!(values(&sandbox.load("in.fits").plane), [1., 2., 3., 4.]);
    sandbox.run("run in.fits -o out.fits --step crop:y=1").succeeded();
    assert_eq!((values(&sandbox.load("out.fits").plane), number(&sandbox, "out.fits", "CRPIX2")), (vec![3., 4.], 1.0));
}

#[test]
fn older_spellings_of_the_matrix_are_read_and_followed() {
    let sandbox = Sandbox::new();
    for [across, down] in [["PC001002", "PC002001"], ["PC01_02", "PC02_01"]] {
        let cards =
            format!("SIMPLE=T; {SQUARE}; CDELT1=1.0; CDELT2=1.0; CUNIT1='mm'; CUNIT2='mm'; {across}=0.75; {down}=0.0");
        sandbox.write("in.fits", fits(&cards, &[0; 4]));
        assert_eq!(sandbox.info("in.fits").metadata.calibration.unwrap().y, 1.25);
        sandbox.run("run in.fits -o out.fits --step flip --overwrite").succeeded();
        assert!(number(&sandbox, "out.fits", "PC1_2") == 0.75 && !text_of(&sandbox, "out.fits").contains(across));
    }
}

#[test]
fn areas_scales_and_the_bayer_pattern_follow_or_go_with_a_notice() {
    let sandbox = Sandbox::new();
    let cards = format!("SIMPLE=T; {SQUARE}; PIXAR_SR=8.0; PIXSCALE=2.0; BAYERPAT='RGGB'; XBAYROFF=0");
    sandbox.write("in.fits", fits(&cards, &[0; 4]));
    let run =
        |step: &str| sandbox.run(&format!("run in.fits -o out.fits --overwrite --step {step}")).succeeded().stderr;
    for (step, pattern) in [("flip", "GRBG"), ("crop:height=1", "GBRG"), ("crop:y=1", "RGGB"), ("rotate", "GBRG")] {
        run(step);
        assert!(text_of(&sandbox, "out.fits").contains(pattern), "{step}");
    }
    assert!(run("gaussian").contains("bin:factor=2") && !run("levels").contains("Bayer"));
    assert!(run("scale-up2").contains("Bayer") && !text_of(&sandbox, "out.fits").contains("BAYERPAT"));
    assert_eq!(["PIXAR_SR", "PIXSCALE"].map(|key| number(&sandbox, "out.fits", key)), [2.0, 1.0]);
    assert!(
        run("resize:width=4,height=2").contains("cards that count")
            && !text_of(&sandbox, "out.fits").contains("PIXSCALE")
    );
}

#[test]
fn extensions_keep_their_numbers_and_other_letters_are_mentioned() {
    let sandbox = Sandbox::new();
    let table = "XTENSION='BINTABLE'; BITPIX=8; NAXIS=2; NAXIS1=1; NAXIS2=1; PCOUNT=0; GCOUNT=1; TFIELDS=1; TFORM1='B'; EXTNAME='CAT'";
    let image = format!("XTENSION='IMAGE   '; {SQUARE}; PCOUNT=0; GCOUNT=1; EXTNAME='SCI'; OBSERVER='M#ller'");
    let mut file = [fits("SIMPLE=T; BITPIX=8; NAXIS=0", &[]), fits(table, &[0]), fits(&image, &[0; 4])].concat();
    let place = file.iter().position(|byte| *byte == b'#').unwrap();
    file[place] = 0xfc;
    sandbox.write("in.fits", file);
    let told = sandbox.run("run in.fits -o out.fits").succeeded().stderr;
    assert!(told.contains("table CAT") && told.contains("not ASCII"), "{told}");
    let text = text_of(&sandbox, "out.fits");
    assert!(text[2880..5760].contains("'CAT") && text[5760..8640].contains("'SCI") && text.contains("M?ller"));
}
