//! Whole jobs on stacks: from files to files, in little memory, and a slice at a time in the window.

use std::sync::{Arc, Mutex};

use eframe::egui::{Key, Modifiers};
use greyscope::engine::{Control, Options};
use greyscope::error::Result;
use greyscope::picture::SampleType::{F32, U8, U16};
use greyscope::picture::{Axis, Block, Calibration, Info, Metadata, PageOrder, PagePosition, Region};
use greyscope::source::{Access, MemoryImage, Source};

use crate::support::*;
use crate::user::User;

/// Notes the regions that are asked of it.
struct Watched {
    image: Arc<MemoryImage>,
    access: Access,
    asked: Mutex<Vec<Region>>,
}

impl Watched {
    fn new(image: Arc<MemoryImage>, access: Access) -> Arc<Self> {
        Arc::new(Self { image, access, asked: Mutex::default() })
    }

    fn take_asked(&self) -> Vec<Region> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

impl Source for Watched {
    fn info(&self) -> &Info {
        self.image.info()
    }

    fn access(&self) -> Access {
        self.access
    }

    fn read(&self, region: Region, _: &Control) -> Result<Block> {
        self.asked.lock().unwrap().push(region);
        self.image.block().cut_to(region)
    }
}

fn depth() -> Metadata {
    Metadata { z_is_depth: true, ..Metadata::default() }
}

#[test]
fn every_order_of_axes_in_a_file_gives_the_same_result() {
    let (sandbox, input) = (Sandbox::pocl(), noise_stack([4, 2, 5, 11, 21], U16, 1));
    let steps = "erode:z=1,t=1 select:z=2..5 project:axis=t reslice";
    let expected = reference_of_stack(&input, steps);
    let options = steps.replace(' ', " --step ");
    for order in ["TZC", "TCZ", "ZTC", "ZCT", "CTZ", "CZT"] {
        let axis =
            |place: usize| Axis::OF_PAGES.into_iter().find(|axis| order[place..].starts_with(axis.letter())).unwrap();
        sandbox.save_stack("in.tif", &input, Metadata { page_order: PageOrder([0, 1, 2].map(axis)), ..depth() });
        assert_eq!(sandbox.info("in.tif").metadata.page_order.0, [0, 1, 2].map(axis));
        sandbox.run(&format!("run in.tif -o out.tif --overwrite --memory 24K --step {options}")).succeeded();
        let saved = sandbox.load_stack("out.tif");
        assert_eq!(saved.region(), expected.region());
        assert_within(saved.plane(), expected.plane(), 0.0, order);
    }
}

#[test]
fn a_folder_of_frames_becomes_one_image_in_little_memory() {
    let (sandbox, input) = (Sandbox::pocl(), noise_stack([1, 1, 12, 90, 101], U16, 2));
    for page in input.info().extent.whole().pages() {
        let frame = input.block().cut_to(Region::in_page(page, input.block().region().rect())).unwrap();
        sandbox.save(&format!("lights/frame{}.png", page.z + 1), frame.plane());
    }
    sandbox.save("recipes/dark.tif", &noise(101, 90, U8, 3));
    sandbox.write("recipes/night.toml", "version = 1\n[[step]]\nname = \"arithmetic\"\nwith = \"dark.tif\"\n");
    let dark = sandbox.path("recipes/dark.tif");
    for last in ["project:method=median", "median:z=2", "reslice:from=left"] {
        let expected = reference_of_stack(&input, &format!("arithmetic:with={} {last}", dark.display()));
        for memory in ["1G", "96K"] {
            let job = format!(
                "run lights -o stack.fits --overwrite --recipe recipes/night.toml --step {last} --memory {memory}"
            );
            sandbox.run(&job).succeeded();
            assert_within(sandbox.load_stack("stack.fits").plane(), expected.plane(), 0.0, &job);
        }
    }
    // A history names no folder.
    assert!(String::from_utf8_lossy(&sandbox.bytes("stack.fits")).contains("with=dark.tif"));
}

#[test]
fn one_slice_of_a_3d_step_reads_only_the_slices_near_it() {
    let image = noise_stack([3, 2, 40, 30, 50], U16, 1);
    let input = Watched::new(image.clone(), Access::Direct);
    let steps = "gaussian:z=1 median:z=1";
    let result = engine_without_drivers().process(input.clone(), &recipe(steps), &on_device("builtin")).unwrap();
    // A strip of each channel has told that the counts are high enough to round.
    assert_eq!(input.take_asked().iter().map(|strip| strip.pixel_count()).collect::<Vec<_>>(), [16 * 50; 2]);
    let slice = Region::in_page(PagePosition { t: 1, c: 1, z: 20 }, image.block().region().rect());
    let got = result.read(slice, &Control::default()).unwrap();
    assert_eq!(input.take_asked(), [slice.with(Axis::Z, 15..26)]);
    assert_within(got.plane(), reference_of_stack(&image, steps).cut_to(slice).unwrap().plane(), 0.0, "the slice");
}

#[test]
fn statistics_are_gathered_once_and_do_not_depend_on_how_pages_are_read() {
    let image = noise_stack([1, 1, 200, 40, 60], F32, 1);
    let slice =
        |z: usize| Region::in_page(PagePosition { z, ..PagePosition::default() }, image.block().region().rect());
    let mut chosen = Vec::new();
    for (access, memory) in [(Access::Direct, None), (Access::WholePages, None), (Access::WholePages, Some(40 << 10))] {
        let input = Watched::new(image.clone(), access);
        let options = Options { memory, ..on_device("builtin") };
        let result = engine_without_drivers().process(input.clone(), &recipe("box levels"), &options).unwrap();
        result.read(slice(0), &Control::default()).unwrap();
        assert!(input.take_asked().iter().map(|region| region.page_count()).sum::<usize>() < 50);
        result.read(slice(199), &Control::default()).unwrap();
        assert!(input.take_asked().iter().all(|&region| region == slice(199)));
        chosen.push(result.report().chosen);
    }
    assert!(chosen[0].len() == 2 && chosen.iter().all(|own| *own == chosen[0]), "{chosen:?}");
}

#[test]
fn a_projection_of_pages_that_only_come_whole_reads_each_once_and_few_at_a_time() {
    let image = noise_stack([1, 1, 64, 100, 50], U16, 1);
    let input = Watched::new(image.clone(), Access::WholePages);
    let options = Options { memory: Some(64 << 10), ..on_device("builtin") };
    let result = engine_without_drivers().process(input.clone(), &recipe("project:method=median"), &options).unwrap();
    let got = result.read(result.info().extent.whole(), &Control::default()).unwrap();
    assert_within(got.plane(), reference_of_stack(&image, "project:method=median").plane(), 0.0, "the projection");
    let counts: Vec<usize> = input.take_asked().iter().map(|region| region.page_count()).collect();
    assert!(counts.iter().sum::<usize>() == 64 && counts.iter().all(|&count| count <= 6), "{counts:?}");
}

#[test]
fn what_auto_chose_is_in_the_report_and_in_the_history() {
    let sandbox = Sandbox::pocl();
    let ramps: Vec<f64> = (0..2 * 1001).map(|index| f64::from(index % 1001 * (1 + index / 1001))).collect();
    sandbox.save_stack("in.tif", &stack([1, 2, 1, 7, 143], U16, &ramps), Metadata::default());
    let result = sandbox.run("run in.tif -o out.tif --step flip --step levels:black=0 --json").succeeded().result();
    let expected =
        serde_json::json!({ "step": 2, "name": "levels", "parameter": "white", "channel": 2, "value": 1998.0 });
    assert_eq!(result["chosen"][1], expected);
    let history = &sandbox.info("out.tif").metadata.history[0];
    assert!(history.ends_with("auto chose levels:white=999 in channel 1, levels:white=1998 in channel 2"), "{history}");
}

#[test]
fn compare_takes_the_first_volume_for_a_step_that_reads_across_pages() {
    let sandbox = Sandbox::pocl();
    sandbox.save_stack("in.tif", &noise_stack([3, 2, 5, 9, 20], U16, 1), depth());
    for (step, pages) in [("median", 1), ("median:z=1", 5), ("erode:t=1", 3), ("project", 1)] {
        let job = format!("compare in.tif --step {step} --device cpu --differences out --overwrite --json");
        assert_eq!(sandbox.run(&job).succeeded().json()["devices"][0]["max_error"], 0.0, "{step}");
        assert_eq!(sandbox.info("out/pocl-0.tif").extent.page_count(), pages, "{step}");
    }
}

#[test]
fn the_window_previews_a_3d_step_and_saves_a_projection() {
    let (sandbox, input) = (Sandbox::pocl(), noise_stack([1, 2, 9, 48, 64], U8, 1));
    let calibration = Some(Calibration { z: Some(1.0), ..Calibration::new(1.0, 1.0, "um").unwrap() });
    sandbox.save_stack("in.tif", &input, Metadata { calibration, ..depth() });
    sandbox.write("steps.toml", "version = 1\n[[step]]\nname = \"median\"\nz = \"auto\"\n");
    let mut user = User::new(&sandbox);
    user.drop_file("in.tif");
    user.drop_file("steps.toml");
    user.waits();
    user.clicks("Overlay");
    user.sees("Play the channels");
    user.sets("Channel", 2.0);
    user.sets("Slice", 4.0);
    user.sees("chose 1 slices");
    user.waits();
    user.clicks("Colour map");
    user.clicks("Grey");
    user.presses(Modifiers::NONE, Key::Escape);
    user.clicks("Export as shown");
    user.clicks("Scale bar");
    user.saves("Export", "slice.png");
    user.sees("slice.png.");
    let slice = Region::in_page(PagePosition { t: 0, c: 1, z: 3 }, input.block().region().rect());
    let expected = reference_of_stack(&input, "median:z=1").cut_to(slice).unwrap();
    assert_within(&sandbox.load("slice.png").plane, expected.plane(), 0.0, "the visible slice");

    sandbox.write("steps.toml", "version = 1\n[[step]]\nname = \"select\"\nc = 2\n[[step]]\nname = \"project\"\n");
    user.drop_file("steps.toml");
    user.sees("project");
    user.waits();
    user.saves("Save data", "flat.png");
    user.sees("flat.png.");
    assert_within(
        &sandbox.load("flat.png").plane,
        reference_of_stack(&input, "select:c=2 project").plane(),
        0.0,
        "the projection",
    );
}
