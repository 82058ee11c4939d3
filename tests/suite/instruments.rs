//! ND2, CZI and LIF, in the forms that `tests/instrument_files.py` has no public file for.

use greyscope::formats::FileNotice;
use greyscope::picture::{Calibration, Optics, PagePosition};
use greyscope::{Axis, Info, Picture};

use crate::instrument_fixtures::{CziTile, Nd2, czi, czi_mosaic, lif_of_tiles};
use crate::support::*;

fn page(picture: &Picture, image: usize, [t, c, z]: [usize; 3]) -> Vec<f64> {
    values(picture.read_page(image, PagePosition { t, c, z }).unwrap().plane())
}

fn names(picture: &Picture) -> Vec<&str> {
    picture.images().iter().map(|info| &*info.metadata.name).collect()
}

fn channels(info: &Info) -> Vec<(&str, Option<f64>)> {
    info.metadata.channels.iter().map(|channel| (&*channel.name, channel.wavelength)).collect()
}

fn micrometres(info: &Info) -> [f32; 3] {
    let Calibration { x, y, z, unit } = info.metadata.calibration.clone().unwrap();
    assert_eq!(unit, "µm");
    [x as f32, y as f32, z.unwrap_or(0.0) as f32]
}

#[test]
fn nd2_gives_an_image_for_each_position_that_was_used() {
    for is_compressed in [false, true] {
        let picture = Picture::from_bytes("a", &Nd2 { is_compressed, ..Nd2::default() }.bytes()).unwrap();
        assert_eq!(names(&picture), ["left", "right"]);
        let info = &picture.images()[1];
        assert_eq!(info.extent, extent([3, 2, 2, 2, 3]));
        assert_eq!(page(&picture, 1, [2, 1, 0]), [1010.0, 1011.0, 1012.0, 1013.0, 1014.0, 1015.0]);
        assert_eq!(page(&picture, 0, [1, 0, 1])[0], 500.0);
        assert_eq!((micrometres(info), info.metadata.interval), ([0.25, 0.25, 0.5], Some(2.0)));
        assert_eq!(channels(info), [("DAPI", Some(461.0)), ("GFP", Some(509.0))]);
        assert_eq!(info.metadata.optics, Optics { aperture: Some(1.4), index: Some(1.515) });
    }
}

#[test]
fn a_stopped_acquisition_keeps_what_is_complete() {
    let nd2 = Picture::from_bytes("a", &Nd2 { lacking_frames: 3, ..Nd2::default() }.bytes()).unwrap();
    assert_eq!(nd2.images()[1].extent.along(Axis::T), 2);
    assert_eq!(nd2.notices(), [FileNotice::FramesAbsent { stated: 12, complete: 8 }]);
    assert_eq!(page(&nd2, 1, [1, 0, 1])[0], 700.0);

    let lif = Picture::from_bytes("a", &lif_of_tiles(47)).unwrap();
    assert_eq!((lif.images().len(), lif.notices().len()), (1, 1));
}

#[test]
fn czi_lays_each_scenes_tiles_in_their_order_and_leaves_out_the_pyramid() {
    let picture = Picture::from_bytes("a", &czi_mosaic()).unwrap();
    assert_eq!(names(&picture), ["S1", "B2"]);
    assert_eq!(page(&picture, 0, [0; 3]), [1.0, 2.0, 0.0, 3.0, 261.0, 262.0, 0.0, 263.0, 264.0]);
    assert_eq!(page(&picture, 1, [0; 3]), [9.0, 10.0, 11.0, 12.0]);
    let info = &picture.images()[0];
    let last_row = picture.read(0, info.extent.whole().with(Axis::Y, 2..3)).unwrap();
    assert_eq!(values(last_row.plane()), [0.0, 263.0, 264.0]);
    assert_eq!((micrometres(info), channels(info)), ([1.0, 2.0, 0.0], vec![("Cy5", Some(670.0))]));
    assert_eq!(info.metadata.optics, Optics { aperture: Some(1.2), index: Some(1.333) });
}

#[test]
fn lif_gives_an_image_for_each_tile() {
    let picture = Picture::from_bytes("a", &lif_of_tiles(48)).unwrap();
    assert_eq!(names(&picture), ["scan 1", "scan 2"]);
    assert_eq!(page(&picture, 1, [0, 1, 1]), [42.0, 43.0, 44.0, 45.0, 46.0, 47.0]);
    assert_eq!(page(&picture, 0, [0, 0, 1])[0], 12.0);
    let info = &picture.images()[0];
    assert_eq!((micrometres(info), channels(info)), ([2.0, 2.0, 5.0], vec![("FITC", Some(520.0)), ("Gray", None)]));
    assert_eq!(info.metadata.optics, Optics { aperture: Some(1.3), index: Some(1.46) });
}

#[test]
fn a_variant_that_is_not_read_is_refused_by_name() {
    let tile = |compression: i32, more: &[(u8, i32, i32)]| CziTile {
        places: [&[(b'X', 0, 1), (b'Y', 0, 1)], more].concat(),
        shrinkage: 1,
        compression,
        data: vec![0; 2],
    };
    let sandbox = Sandbox::new();
    let files = [
        ("a.czi", czi(&[tile(4, &[])], ""), "JPEG XR"),
        ("b.czi", czi(&[tile(0, &[(b'T', 0, 5)])], ""), "several places along T"),
        ("c.czi", czi(&[tile(0, &[]), tile(0, &[(b'X', 9_000_000, 1)])], ""), "a thousandth"),
        ("d.czi", czi(&[tile(0, &[])], &"<a>".repeat(100_000)), "nested"),
        ("a.nd2", b"\0\0\0\x0cjP  \r\n\x87\n".into(), "JPEG 2000"),
    ];
    for (name, file, cause) in files {
        sandbox.write(name, file);
        let error = Picture::open(&sandbox.path(name)).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
