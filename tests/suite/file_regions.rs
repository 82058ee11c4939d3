//! Images with axes, read and written by region, and metadata that follows them.

use std::sync::Arc;

use greyscope::formats::{FileNotice, Output, Picture};
use greyscope::picture::SampleType::{self, F32, U8, U16};
use greyscope::picture::{
    Axis, Block, Calibration, Channel, Extent, Info, PageOrder, PagePosition, Placement, Plane, Region, Size,
};

use crate::fixtures::{TiffPage, fits, tiff_of};
use crate::support::*;

fn extent([t, c, z, y, x]: [usize; 5]) -> Extent {
    Extent::of_page(Size::new(x, y)).with(Axis::T, t).with(Axis::C, c).with(Axis::Z, z)
}

/// Each pixel's value tells where it is.
fn pattern(region: Region, sample_type: SampleType) -> Block {
    let rect = region.rect();
    let value = |x: usize, row: usize| {
        let page = region.page(row / rect.height);
        (10000 * page.t + 3000 * page.c + 500 * page.z + 20 * (rect.y + row % rect.height) + x) as f64
    };
    let plane = Plane::from_fn(Size::new(rect.width, rect.height * region.page_count()), sample_type, value);
    Block::of_plane(region, Arc::new(plane.unwrap()))
}

fn save(sandbox: &Sandbox, name: &str, images: &[Info]) -> Vec<FileNotice> {
    let mut output = Output::create(&sandbox.path(name), images, true).unwrap();
    for (image, info) in images.iter().enumerate() {
        for part in info.extent.whole().parts(info.extent.with(Axis::Y, 3).with(Axis::Z, 2)).into_iter().rev() {
            output.write(image, &pattern(part, info.sample_type)).unwrap();
        }
    }
    let notices = output.close().unwrap();
    output.publish().unwrap();
    notices
}

fn hyperstack(order: [Axis; 3]) -> Info {
    let mut info = Info::new(extent([2, 3, 4, 7, 5]), U16);
    info.metadata.page_order = PageOrder(order);
    info.metadata.z_is_depth = true;
    info.metadata.calibration = Some(Calibration { z: Some(2.0), ..Calibration::new(0.5, 0.25, "um").unwrap() });
    info.metadata.interval = Some(90.0);
    info
}

#[test]
fn bands_written_in_any_order_come_back_by_region_with_their_axes() {
    let sandbox = Sandbox::new();
    for order in [[Axis::T, Axis::Z, Axis::C], [Axis::C, Axis::T, Axis::Z], [Axis::Z, Axis::C, Axis::T]] {
        for name in ["a.tif", "a.ome.tif", "a.fits"] {
            let info = hyperstack(order);
            let second = Info::new(extent([1, 1, 1, 4, 6]), F32);
            let images = if name == "a.tif" { vec![info.clone()] } else { vec![info.clone(), second] };
            assert_eq!(save(&sandbox, name, &images), []);
            let picture = sandbox.open(name);
            let found = &picture.images()[0];
            assert_eq!(
                (picture.images().len(), found.extent, found.page_axes()),
                (images.len(), info.extent, order.into())
            );
            assert_eq!(
                (&found.metadata.calibration, found.metadata.interval),
                (&info.metadata.calibration, Some(90.0))
            );
            let region = info.extent.whole().with(Axis::Y, 2..6).with(Axis::Z, 1..3).with(Axis::C, 1..3);
            let block = picture.read(0, region.with(Axis::X, 1..2)).unwrap();
            assert_eq!(block.region(), region, "{name}");
            assert_eq!(block.plane().bytes(), pattern(region, U16).plane().bytes(), "{name} in {order:?}");
        }
    }
}

#[test]
fn an_output_with_rows_missing_is_not_published() {
    let sandbox = Sandbox::new();
    let info = Info::new(extent([1, 1, 1, 4, 4]), U8);
    let output = Output::create(&sandbox.path("a.tif"), std::slice::from_ref(&info), false).unwrap();
    output.write(0, &pattern(info.extent.whole().with(Axis::Y, 1..4), U8)).unwrap();
    assert!(output.publish().is_err() && sandbox.files_in("").is_empty());
}

#[test]
fn a_history_of_any_length_is_set_after_the_pixels() {
    let sandbox = Sandbox::new();
    let images = [Info::new(extent([1, 1, 1, 7, 5]), U8), Info::new(extent([1, 1, 1, 3, 4]), U8)];
    let line = format!("Greyscope 9: {}end", "step ".repeat(3000));
    for (name, written) in [("a.fits", "a.fits"), ("a.tif", "a.tif"), ("a.png", "a-002.png"), ("a.pgm", "a-002.pgm")] {
        let mut output = Output::create(&sandbox.path(name), &images, false).unwrap();
        for (image, info) in images.iter().enumerate() {
            output.write(image, &pattern(info.extent.whole(), U8)).unwrap();
            output.set_history(image, vec![line.clone()]);
        }
        output.publish().unwrap();
        assert!(String::from_utf8_lossy(&sandbox.bytes(written)).contains(" end"), "{name}");
        let last = sandbox.load_pages(written).pop().unwrap();
        assert_eq!(last.plane.bytes(), pattern(images[1].extent.whole(), U8).plane().bytes(), "{name}");
    }
}

#[test]
fn a_channel_has_one_scale_on_all_its_pages() {
    let sandbox = Sandbox::new();
    let info = Info::new(extent([1, 2, 2, 1, 1]), F32);
    let mut output = Output::create(&sandbox.path("a.png"), std::slice::from_ref(&info), false).unwrap();
    output.scale_to_fit(0, vec![(0.0, 2500.0), (3000.0, 3500.0)]);
    output.write(0, &pattern(info.extent.whole(), F32)).unwrap();
    assert_eq!(output.close().unwrap().iter().filter(|notice| matches!(notice, FileNotice::Scaled(_))).count(), 2);
    output.publish().unwrap();
    let found = [1, 2, 3, 4].map(|page| sandbox.load(&format!("a-00{page}.png")).plane.value(0, 0));
    assert_eq!(found, [0.0, 0.0, 13107.0, 65535.0]);
}

#[test]
fn unlike_pages_are_further_images() {
    let page = |width: u32| TiffPage::new([width, 1], 8, &[0; 4]);
    let file = tiff_of(&[page(2), page(2), page(3), page(3).with(282, &[300, 1])]);
    let picture = Picture::from_bytes("it", &file).unwrap();
    let found: Vec<_> = picture.images().iter().map(|info| (info.extent, info.has_unnamed_axis())).collect();
    assert_eq!(
        found,
        [(extent([1, 1, 2, 1, 2]), true), (extent([1, 1, 1, 1, 3]), false), (extent([1, 1, 1, 1, 3]), false)]
    );
}

#[test]
fn channels_and_labels_follow_a_selection_and_go_with_a_projection() {
    let mut info = hyperstack(PageOrder::default().0);
    info.metadata.channels = ["a", "b", "c"].map(|name| Channel { name: name.into(), ..Channel::default() }).into();
    info.metadata.labels = Arc::new([(PagePosition { t: 1, c: 2, z: 3 }, "last".into())].into());
    info.follow(Placement::cropped(info.extent.whole().with(Axis::C, 2..3).with(Axis::Z, 1..4)));
    assert_eq!(info.metadata.labels.keys().collect::<Vec<_>>(), [&PagePosition { t: 1, c: 0, z: 2 }]);
    info.follow(Placement::stretched(info.extent, info.extent.with(Axis::Z, 1)));
    assert!(info.metadata.labels.is_empty() && info.metadata.channels.len() == 1);
    assert_eq!(info.metadata.channels[0].name, "c");
}

/// The header of a cube after a placement, with a number for each key, or 0.
fn moved_cube(cards: &str, placement: impl Fn(Extent) -> Placement) -> (impl Fn(&str) -> f64, String) {
    let sandbox = Sandbox::new();
    let file = fits(&format!("SIMPLE=T; BITPIX=8; NAXIS=3; NAXIS1=5; NAXIS2=4; NAXIS3=6; {cards}"), &[0; 120]);
    let mut info = Picture::from_bytes("it", &file).unwrap().images()[0].clone();
    info.follow(placement(info.extent));
    save(&sandbox, "out.fits", &[info]);
    let header = String::from_utf8_lossy(&sandbox.bytes("out.fits")[..2880]).into_owned();
    let text = header.clone();
    let number = move |key: &str| {
        header.find(&format!("{key:<8}=")).map_or(0.0, |at| header[at + 10..at + 30].trim().parse().unwrap())
    };
    (number, text)
}

#[test]
fn a_cubes_coordinates_follow_its_third_axis() {
    let cards = "CRPIX2=1.0; CDELT2=0.5; CTYPE3='FREQ'; CRPIX3=2.0; CRVAL3=100.0; CDELT3=10.0; A_ORDER=2";
    let (number, _) = moved_cube(cards, |extent| Placement::cropped(extent.whole().with(Axis::Z, 3..5)));
    assert_eq!(["NAXIS3", "CRPIX3", "CDELT3", "CRPIX2"].map(number), [2.0, -1.0, 10.0, 1.0]);

    // The one page that is left lies in the middle of the six, at 115.
    let project = |extent: Extent| Placement::stretched(extent, extent.with(Axis::Z, 1));
    let (number, _) = moved_cube(cards, project);
    assert_eq!(["NAXIS", "CRPIX3", "CDELT3"].map(number), [3.0, 0.75, 60.0]);
    assert_eq!(moved_cube("", project).0("NAXIS"), 2.0);

    // The first slice becomes the top row, which FITS counts last.
    let (number, text) = moved_cube(cards, |extent| Placement::unmoved(extent).exchanging(Axis::Y, Axis::Z));
    assert_eq!(["NAXIS2", "CRPIX2", "CRVAL2", "CDELT2", "PC2_2"].map(&number), [6.0, 5.0, 100.0, 10.0, -1.0]);
    assert_eq!(["NAXIS3", "CRPIX3", "CDELT3", "PC3_3"].map(&number), [4.0, 4.0, 0.5, -1.0]);
    assert!(text.contains("CTYPE2  = 'FREQ'") && !text.contains("A_ORDER"), "{text}");
}

#[test]
fn a_new_scale_goes_into_a_fits_header_unless_it_has_coordinates() {
    let sandbox = Sandbox::new();
    let size = Calibration::new(3.0, 3.0, "um");
    for (cards, has_coordinates) in [("", false), ("CDELT1=1.0; CDELT2=1.0; CUNIT1='mm'; CUNIT2='mm'", true)] {
        let file = fits(&format!("SIMPLE=T; BITPIX=8; NAXIS=2; NAXIS1=2; NAXIS2=2; {cards}"), &[0; 4]);
        let mut info = Picture::from_bytes("it", &file).unwrap().images()[0].clone();
        info.metadata.calibration = size.clone();
        let notices = save(&sandbox, "out.fits", &[info]);
        assert_eq!(matches!(notices[..], [FileNotice::WcsDisagrees(_)]), has_coordinates);
        assert_eq!(sandbox.info("out.fits").metadata.calibration != size, has_coordinates);
    }
}
