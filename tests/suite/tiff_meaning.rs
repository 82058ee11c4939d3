//! What instruments and other programs say in a TIFF of its values, pixel size, axes and series.

use greyscope::formats::{FileNotice, Picture};
use greyscope::picture::SampleType::{I16, U16};
use greyscope::picture::{Axis, Info, MissingMarker};

use crate::fixtures::{TiffPage, tiff_of};
use crate::support::*;

fn pixel(value: u16) -> TiffPage {
    TiffPage::new([1, 1], 16, &value.to_be_bytes())
}

fn open(pages: &[TiffPage]) -> Picture {
    Picture::from_bytes("it", &tiff_of(pages)).unwrap()
}

/// Its frames, channels and slices.
fn lengths(info: &Info) -> [usize; 3] {
    Axis::OF_PAGES.map(|axis| info.extent.along(axis))
}

/// The first pixel of each page, with slices the fastest and frames the slowest.
fn first_pixels(picture: &Picture, image: usize) -> Vec<f64> {
    let pages = picture.images()[image].extent.whole().pages();
    pages.map(|page| picture.read_page(image, page).unwrap().plane().value(0, 0)).collect()
}

fn microns(info: &Info) -> Option<[f32; 2]> {
    info.metadata.calibration.as_ref()?.in_unit("µm").map(|size| [size.x as f32, size.y as f32])
}

fn words(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

#[test]
fn stated_scales_and_codings_give_the_values() {
    let gdal = r#"<GDALMetadata><Item sample="0" role="scale">0.5</Item><Item sample="0" role="offset">1</Item></GDALMetadata>"#;
    let gel = pixel(10).with(262, &[0]).with(33445, &[2]).with_entry(33446, 5, 1, &words(&[1, 4]));
    for (page, expected) in [
        (pixel(32808).with_text(270, "ImageJ=1.53t\ncf=0\nc0=-32768.0\nc1=1.0\n"), 40.0),
        (pixel(10).with_text(270, "ImageJ=1.53t\ncf=1\nc0=1\nc1=2\nc2=3\n"), 321.0),
        (pixel(10).with_text(42112, gdal), 6.0),
        (gel, 25.0),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("in.tif", tiff_of(&[page]));
        sandbox.run("run in.tif -o out.tif").succeeded();
        assert_eq!(["in.tif", "out.tif"].map(|name| sandbox.load(name).plane.value(0, 0)), [expected; 2]);
    }
    let signed = open(&[pixel(0).with_text(270, "ImageJ=1\ncf=0\nc0=-32768\nc1=1\nmin=32768\nmax=32868\n")]);
    assert_eq!((signed.images()[0].sample_type, signed.images()[0].metadata.window), (I16, Some((0.0, 100.0))));
    let unknown = open(&[pixel(10).with_text(270, "ImageJ=1\ncf=22\n")]);
    assert!(matches!(unknown.notices()[..], [FileNotice::NotUnderstood { .. }]));
}

#[test]
fn deep_min_is_white_keeps_its_numbers_and_is_written_back_so() {
    let sandbox = Sandbox::new();
    sandbox.write("in.tif", tiff_of(&[pixel(1000).with(262, &[0])]));
    sandbox.run("run in.tif -o out.tif").succeeded();
    let page = sandbox.load("out.tif");
    assert!(page.plane.value(0, 0) == 1000.0 && page.metadata.shown_inverted);
}

#[test]
fn gdals_marker_means_missing() {
    let page = first_page(&tiff_of(&[TiffPage::new([2, 1], 16, &[0, 9, 0, 1]).with_text(42113, "9")]));
    assert!(page.plane.value(0, 0).is_nan() && page.plane.value(1, 0) == 1.0);
    assert_eq!(page.metadata.missing_marker, Some(MissingMarker { sample_type: U16, value: 9.0 }));
    let float = TiffPage::new([1, 1], 32, &f32::MIN.to_be_bytes()).with(339, &[3]).with_text(42113, "-3.40282e+38");
    assert!(first_page(&tiff_of(&[float])).plane.value(0, 0).is_nan());
}

#[test]
fn an_instruments_own_pixel_size_comes_before_a_screens() {
    let screen = |data: &[u8]| TiffPage::new([1, 1], 8, data).with(282, &[72, 1]);
    let gatan = |page: TiffPage, axis: u16, size: f64| {
        page.with_text(65003 + axis, "nm").with_entry(65009 + axis, 12, 1, &size.to_be_bytes())
    };
    // These two vendors' blocks lie after the one pixel, from offset 12 on.
    let metamorph = [&[0; 4][..], &words(&[1, 2, 1, 4, 4]), b"um\0e"].concat();
    let olympus = [
        &[0; 4][..],
        b"SIS0",
        &[0; 55],
        &[1],
        &words(&[1 << 16, 80]),
        &[0; 10],
        &(-6i16).to_be_bytes(),
        &0.5f64.to_be_bytes(),
        &0.25f64.to_be_bytes(),
    ]
    .concat();
    let series = ["state\" value=\"on", "x\" value=\"0.5", "y\" value=\"0.25", "units\" value=\"um"]
        .map(|rest| format!("<prop id=\"spatial-calibration-{rest}\"/>"));
    let jeol = "<EosMode>eosTEM</EosMode><ModeString>MAG</ModeString><SelectorValue>20</SelectorValue>";
    for page in [
        gatan(gatan(screen(&[0]), 0, 500.0), 1, 250.0),
        screen(&[0]).with_text(34682, "[Scan]\r\nPixelWidth=5e-007\r\nPixelHeight=2.5e-007\r\n"),
        screen(&metamorph).with_entry(33628, 4, 4, &words(&[3, 1, 4, 12, 5, 20, 6, 28])),
        screen(&[0]).with_text(270, &series.concat()),
        screen(&olympus).with_entry(33560, 4, 1, &words(&[12])),
        screen(&[0]).with(282, &[1000, 1]).with(283, &[2000, 1]).with(296, &[3]).with_text(270, jeol),
        screen(&[0])
            .with(282, &[20000, 1])
            .with(283, &[40000, 1])
            .with(296, &[3])
            .with_text(270, "ImageJ=1\nunit=um\n"),
        screen(&[0]).with(282, &[2, 1]).with(283, &[1, 250]).with_text(270, "ImageJ=1\nunit=micron\nyunit=nm\n"),
        screen(&[0]).with_text(270, "SCIFIO=0.43\naxes=X,Y\nscales=0.5,0.25\nunits=micrometer,micrometer\nunit=micron"),
    ] {
        assert_eq!(microns(&open(&[page]).images()[0]), Some([0.5, 0.25]));
    }
    let for_screen = TiffPage::new([1, 1], 16, &[0; 2]).with(282, &[72, 1]);
    let data = screen(&[0]).with_text(34682, "PixelWidth=5e-007\nPixelHeight=5e-007");
    assert_eq!(open(&[for_screen, data]).images().iter().map(microns).collect::<Vec<_>>(), [Some([0.5; 2]); 2]);
    let zeiss = TiffPage::new([512, 1], 8, &[0; 512]).with_text(34118, "0\r\n0\r\n0\r\n2.5e-007\r\n");
    assert_eq!(microns(&open(&[zeiss]).images()[0]), Some([0.5, 0.5]));

    assert!(microns(&open(&[screen(&[0])]).images()[0]).is_some());
    for page in [screen(&[0]).with_text(271, "JEOL Ltd."), screen(&[0]).with_text(60123, "a new vendor's")] {
        let picture = open(&[page]);
        assert_eq!(microns(&picture.images()[0]), None);
        assert!(matches!(picture.notices().last(), Some(FileNotice::ResolutionInDoubt(_))));
    }
}

#[test]
fn stacks_with_one_directory_have_all_their_planes() {
    let planes = || TiffPage::new([1, 1], 8, &[1, 2, 3, 0]);
    let stk = open(&[planes().with_entry(33629, 5, 3, &words(&[1, 2, 0, 0, 0, 0].repeat(3)))]);
    let truncated = open(&[planes().with_text(270, r#"{"shape": [3, 1, 1], "truncated": true}"#)]);
    assert!(stk.images()[0].metadata.z_is_depth && truncated.images()[0].has_unnamed_axis());
    assert_eq!([&stk, &truncated].map(|picture| first_pixels(picture, 0)), [[1., 2., 3.]; 2]);
}

#[test]
fn stated_orders_and_shapes_put_each_page_in_its_place() {
    for description in
        ["ImageJ=1\nimages=6\nchannels=2\nslices=3\norder=zct\n", r#"{"shape": [2, 3, 1, 1], "axes": "CZYX"}"#]
    {
        let picture = open(&[1, 2, 3, 4, 5, 6].map(|value| pixel(value).with_text(270, description)));
        assert_eq!(
            (lengths(&picture.images()[0]), first_pixels(&picture, 0)),
            ([1, 2, 3], vec![1., 2., 3., 4., 5., 6.])
        );
    }
}

#[test]
fn colours_that_a_file_calls_channels_stay_channels() {
    let rgb = TiffPage::new([1, 1], 8, &[10, 20, 30, 0]).with(262, &[2]).with(277, &[3]);
    let composite = open(&[rgb.with_text(270, "ImageJ=1.54f\nchannels=3\nmode=composite\n")]);
    assert_eq!((first_pixels(&composite, 0), composite.notices()), (vec![10., 20., 30.], vec![]));

    // Two channels of two slices. The depths are at offset 10, and not in their entry.
    let structure = [
        &[0; 16][..],
        &words(&[2, 2, 1, 0, 0, 0]),
        [5e-7f64, 5e-7, 2e-6].map(f64::to_be_bytes).as_flattened(),
        &[0; 56],
    ]
    .concat();
    let slice = |first: u8| {
        TiffPage::new([1, 1], 8, &[first, first + 10, 0, 8, 0, 8]).with(258, &[0, 10]).with(262, &[2]).with(277, &[2])
    };
    let thumbnail = pixel(0).with(254, &[1]);
    let lsm =
        open(&[slice(1).with_entry(34412, 1, structure.len(), &structure), thumbnail.clone(), slice(2), thumbnail]);
    let info = &lsm.images()[0];
    assert_eq!((lengths(info), first_pixels(&lsm, 0)), ([1, 2, 2], vec![1., 2., 11., 12.]));
    assert_eq!((microns(info), info.metadata.calibration.as_ref().unwrap().z), (Some([0.5, 0.5]), Some(2.0)));
}

fn ome(images: &[(&str, &str)]) -> String {
    let image = |(sizes, contents): &(&str, &str)| {
        format!(r#"<Image><Pixels DimensionOrder="XYZCT" {sizes}>{contents}</Pixels></Image>"#)
    };
    format!("<OME>{}</OME>", images.iter().map(image).collect::<String>())
}

#[test]
fn every_ome_series_keeps_its_planes_size_and_channels() {
    let sandbox = Sandbox::new();
    let swapped = r#"<Channel Name="DAPI"/><Channel Name="&lt;µ&gt;"/><TiffData IFD="2" FirstC="0"/><TiffData IFD="1" FirstC="1"/>"#;
    let xml = ome(&[(r#"SizeC="2" PhysicalSizeX="0.5""#, swapped), (r#"PhysicalSizeX="2""#, r#"<TiffData IFD="0"/>"#)]);
    sandbox.write("in.ome.tif", tiff_of(&[1, 2, 3].map(|value| pixel(value).with_text(270, &xml))));
    sandbox.run("run in.ome.tif -o out.ome.tif").succeeded();
    let picture = sandbox.open("out.ome.tif");
    assert_eq!([0, 1].map(|image| first_pixels(&picture, image)), [vec![3., 2.], vec![1.]]);
    assert_eq!(picture.images().iter().map(microns).collect::<Vec<_>>(), [Some([0.5; 2]), Some([2.0; 2])]);
    assert_eq!(picture.images()[0].metadata.channels[1].name, "<µ>");
}

#[test]
fn a_set_of_ome_files_is_one_image_and_an_absent_file_is_named() {
    let sandbox = Sandbox::new();
    let plane =
        |frame: u16| format!(r#"<TiffData FirstT="{frame}" IFD="0"><UUID FileName="t{frame}.ome.tif"/></TiffData>"#);
    let xml = ome(&[(r#"SizeT="3""#, &[0, 1, 2].map(plane).concat())]);
    for frame in 0..3 {
        sandbox.write(&format!("set/t{frame}.ome.tif"), tiff_of(&[pixel(frame + 1).with_text(270, &xml)]));
    }
    assert_eq!(first_pixels(&sandbox.open("set/t1.ome.tif"), 0), [1., 2., 3.]);
    sandbox.run("run set -o all.tif").succeeded();
    sandbox.run("run set -o each").succeeded();
    assert_eq!((lengths(&sandbox.info("all.tif")), sandbox.files_in("each")), ([3, 1, 1], vec!["t0.ome.tif".into()]));

    std::fs::remove_file(sandbox.path("set/t2.ome.tif")).unwrap();
    let picture = sandbox.open("set/t0.ome.tif");
    assert_eq!(first_pixels(&picture, 0), [1., 2.]);
    assert!(picture.notices().contains(&FileNotice::SetIncomplete { absent: "t2.ome.tif".into() }));
}

#[test]
fn channels_ranges_go_with_a_step_that_changes_the_scale() {
    let sandbox = Sandbox::new();
    let page = noise(4, 4, U16, 1);
    let mut info = Info::of_plane(&page);
    info.extent = info.extent.with(Axis::C, 2);
    info.metadata.window = Some((1000.0, 1100.0));
    sandbox.save_image("in.tif", &info, &[&page, &page]);
    sandbox.run("run in.tif -o out.tif --step sobel").succeeded();
    assert_eq!(
        ["in.tif", "out.tif"].map(|name| sandbox.info(name).metadata.window_of(1)),
        [info.metadata.window, None]
    );
}

#[test]
fn the_files_of_a_set_that_cannot_be_put_together_are_each_read() {
    let sandbox = Sandbox::new();
    let plane =
        |slice: u16| format!(r#"<TiffData FirstZ="{slice}" IFD="0"><UUID FileName="z{slice}.ome.tif"/></TiffData>"#);
    let xml = ome(&[(r#"SizeZ="3""#, &[0, 1, 2].map(plane).concat())]);
    for slice in 0..2 {
        sandbox.write(&format!("set/z{slice}.ome.tif"), tiff_of(&[pixel(slice + 1).with_text(270, &xml)]));
    }
    assert!(sandbox.run("run set -o all.tif").succeeded().stderr.contains("z2.ome.tif cannot be read"));
    assert_eq!(first_pixels(&sandbox.open("all.tif"), 0), [1., 2.]);
}

#[test]
fn an_array_whose_pages_are_not_its_planes_is_reported() {
    let page = TiffPage::new([2, 2], 8, &[0; 4]).with_text(270, r#"{"shape": [2, 2, 2], "axes": "YXZ"}"#);
    assert!(open(&[page.clone(), page]).notices()[0].to_string().contains("X and Y are not its last axes"));
}

#[test]
fn micro_managers_pages_go_where_each_says_it_belongs() {
    let sandbox = Sandbox::new();
    let mut pages = Vec::new();
    for position in 0..2 {
        for (channel, name) in [(0, "FITC"), (1, "DAPI")] {
            for z in [1, -1] {
                let axes = format!(r#"{{"position": {position}, "channel": "{name}", "z": {z}}}"#);
                let value = 100 * position + 10 * channel + z + 1;
                pages.push(pixel(value as u16).with_text(51123, &format!(r#"{{"Axes": {axes}, "PixelSizeUm": 0.5}}"#)));
            }
        }
    }
    let picture = open(&pages);
    assert_eq!([0, 1].map(|image| first_pixels(&picture, image)), [[0., 2., 10., 12.], [100., 102., 110., 112.]]);
    let info = &picture.images()[1];
    assert_eq!((lengths(info), microns(info)), ([1, 2, 2], Some([0.5; 2])));
    assert_eq!((&*info.metadata.name, &*info.metadata.channels[1].name), ("position 1", "DAPI"));

    sandbox.write("Downsampled_x4/stack.tif", tiff_of(&pages));
    assert_eq!(microns(&sandbox.open("Downsampled_x4/stack.tif").images()[0]), Some([2.0; 2]));
}

#[test]
fn an_instruments_pages_whose_order_is_not_understood_are_reported() {
    let is_reported = |page: TiffPage| {
        open(&[page.clone(), page]).notices().iter().any(|notice| notice.to_string().contains("one unnamed axis"))
    };
    assert!(is_reported(pixel(0).with_text(305, "SI.hChannels.channelSave = [1;2]")));
    assert!(is_reported(pixel(0).with_text(51123, r#"{"Axes": {"time": 0}}"#)));
    assert!(!is_reported(pixel(0)));
}

#[test]
fn a_converters_copy_of_a_patients_details_reaches_no_output() {
    let sandbox = Sandbox::new();
    let image = r#"<Image Name="Patient SECRET"><Description>Patient's Name = SECRET
Referring Physician = SECRET</Description>"#;
    let xml = ome(&[("", "<TiffData/>")]).replace("<Image>", image);
    for description in [&xml, "ImageJ=1\nPatientID=SECRET\n"] {
        sandbox.write("in.tif", tiff_of(&[pixel(0).with_text(270, description)]));
        for output in ["out.tif", "out.ome.tif", "out.fits"] {
            let told = sandbox.run(&format!("run in.tif -o {output} --overwrite")).succeeded().stderr;
            assert!(told.contains("may name a patient"), "{told}");
            assert!(!String::from_utf8_lossy(&sandbox.bytes(output)).contains("SECRET"), "{output}");
        }
    }
}
