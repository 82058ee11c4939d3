//! A folder with its own drivers and cache, and ways to run Greyscope in it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use greyscope::devices::{Catalog, DeviceChoice, Launcher};
use greyscope::engine::{Control, Engine, Options, Report};
use greyscope::formats::{Output, Picture};
use greyscope::opencl::WORKER_COMMAND;
use greyscope::picture::{Axis, Block, Extent, Info, Metadata, Plane, SampleType, Size};
use greyscope::source::{MemoryImage, Source};
use greyscope::steps::{Recipe, Step};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_greyscope");

pub struct Sandbox {
    folder: tempfile::TempDir,
    environment: HashMap<OsString, OsString>,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {:?}: {}", self.stdout, self.stderr))
    }

    /// The first of `run`'s results.
    pub fn result(&self) -> Value {
        self.json()["results"][0].clone()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self
    }
}

impl Sandbox {
    /// With no driver at all.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [vendors, cache] = [".vendors", ".cache"].map(|name| folder.path().join(name));
        fs::create_dir(&vendors).unwrap();
        let environment = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME").collect();
        // The drivers' own caches are shared, so that each kernel is compiled once for all tests.
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
        Self { folder, environment }
            .with("OCL_ICD_VENDORS", vendors)
            .with("XDG_CONFIG_HOME", &cache)
            .with("XDG_CACHE_HOME", cache)
            .with("POCL_CACHE_DIR", shared.join("pocl"))
            .with("MESA_SHADER_CACHE_DIR", shared.join("mesa"))
    }

    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    pub fn with_library(self, name: &str, library: &Path) -> Self {
        fs::write(self.path(&format!(".vendors/{name}.icd")), library.as_os_str().as_encoded_bytes()).unwrap();
        self
    }

    /// `pocl`, `rusticl`, or `mesa` for Clover.
    pub fn with_driver(self, name: &str) -> Self {
        let library = fs::read_to_string(format!("/etc/OpenCL/vendors/{name}.icd"));
        let library = library.unwrap_or_else(|_| panic!("the {name} driver is missing: scripts/test installs it"));
        self.with_library(name, Path::new(&library))
    }

    pub fn with_oclgrind(self) -> Self {
        let library = Path::new("/usr/lib/oclgrind/liboclgrind-rt-icd.so");
        assert!(library.exists(), "Oclgrind is missing: scripts/test installs it");
        self.with_library("oclgrind", library)
    }

    pub fn settings_path(&self) -> PathBuf {
        self.path(".cache/greyscope/settings.toml")
    }

    pub fn pocl() -> Self {
        Self::new().with_driver("pocl")
    }

    /// Rusticl, posing as a GPU that offers only OpenCL 1.1, beside PoCL.
    pub fn old_gpu() -> Self {
        let sandbox = Self::pocl().with_driver("rusticl").with("RUSTICL_ENABLE", "llvmpipe");
        sandbox.with("RUSTICL_DEVICE_TYPE", "gpu").with("RUSTICL_CL_VERSION", "1.1")
    }

    /// `pocl:0` is "Posing GPU", with this fault, and `pocl:1` is a sound CPU.
    pub fn faulty_gpu(fault: &str) -> Self {
        let sandbox = Self::pocl().with("POCL_DEVICES", "pthread pthread").with("OPENCL_LAYERS", faulty_library());
        let hung = sandbox.path(".hung");
        sandbox.with("FAULT", fault).with("HUNG", hung)
    }

    /// The ID of a worker that has hung, once one has.
    pub fn hung_worker(&self) -> i32 {
        wait_for("a worker to hang", || fs::read_to_string(self.path(".hung")).ok()?.parse().ok())
    }

    /// The folders in `/proc` of the live workers that were started in this sandbox.
    pub fn workers(&self) -> Vec<PathBuf> {
        let has = |file: PathBuf, text: &str| {
            fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
        };
        let is_own = |process: &PathBuf| {
            has(process.join("cmdline"), WORKER_COMMAND)
                && has(process.join("environ"), self.path(".cache").to_str().unwrap())
        };
        fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_own).collect()
    }

    pub fn use_by_workers(&self) -> [usize; 2] {
        self.workers().iter().map(|worker| use_by_process(worker)).fold([0; 2], |a, b| [a[0] + b[0], a[1] + b[1]])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// All that is in a folder, less the sandbox's own files.
    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let names =
            fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.filter(|name| ![".vendors", ".cache", ".hung"].contains(&&**name)).collect();
        names.sort();
        names
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split_whitespace()).current_dir(self.folder.path()).env_clear().envs(&self.environment);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        ran(self.command(arguments).output().unwrap())
    }

    pub fn launcher(&self) -> Launcher {
        Launcher {
            program: BINARY.into(),
            arguments: Vec::new(),
            environment: self.environment.clone(),
            cache_folder: None,
        }
    }

    pub fn engine(&self) -> Engine {
        Engine::new(Catalog::discover(self.launcher(), Options::DEFAULT_TIMEOUT, || {}))
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The planes are the image's pages, in its file's order. It returns the notices.
    pub fn save_image(&self, name: &str, info: &Info, planes: &[&Plane]) -> Vec<String> {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        let mut output = Output::create(&self.path(name), std::slice::from_ref(info), true).unwrap();
        for (index, plane) in planes.iter().enumerate() {
            let mut copy = Plane::new(plane.size(), plane.sample_type()).unwrap();
            copy.bytes_mut().copy_from_slice(plane.bytes());
            output.write(0, &Block::of_page(info.page_at(index), copy.into())).unwrap();
        }
        let notices = output.close().unwrap();
        output.publish().unwrap();
        notices.iter().map(ToString::to_string).collect()
    }

    /// The planes lie along Z.
    pub fn save_pages(&self, name: &str, planes: &[&Plane], metadata: &Metadata) -> Vec<String> {
        let mut info = Info { metadata: metadata.clone(), ..Info::of_plane(planes[0]) };
        info.extent = info.extent.with(Axis::Z, planes.len());
        self.save_image(name, &info, planes)
    }

    /// `metadata` decides the order of its pages in the file.
    pub fn save_stack(&self, name: &str, image: &MemoryImage, metadata: Metadata) {
        let output = Output::create(&self.path(name), &[Info { metadata, ..image.info().clone() }], true).unwrap();
        output.write(0, image.block()).unwrap();
        output.publish().unwrap();
    }

    /// The file's first image, with its pages in the order of memory.
    pub fn load_stack(&self, name: &str) -> Block {
        self.open(name).read(0, self.info(name).extent.whole()).unwrap()
    }

    pub fn save(&self, name: &str, plane: &Plane) {
        self.save_pages(name, &[plane], &Metadata::default());
    }

    pub fn open(&self, name: &str) -> Picture {
        Picture::open(&self.path(name)).unwrap()
    }

    /// Of the file's first image.
    pub fn info(&self, name: &str) -> Info {
        self.open(name).images()[0].clone()
    }

    pub fn load_pages(&self, name: &str) -> Vec<Page> {
        pages_of(&self.open(name))
    }

    pub fn load(&self, name: &str) -> Page {
        self.load_pages(name).remove(0)
    }
}

/// One page, with what is known of its image.
pub struct Page {
    pub plane: Plane,
    pub metadata: Metadata,
    pub notices: Vec<String>,
}

/// Those of every image, in the file's order.
pub fn pages_of(picture: &Picture) -> Vec<Page> {
    let page = |index: usize| {
        let (image, position) = picture.locate_page(index);
        let plane = picture.read_page(image, position).unwrap().plane().clone();
        Page {
            plane: Arc::into_inner(plane).unwrap(),
            metadata: picture.images()[image].metadata.clone(),
            notices: picture.notices().iter().map(ToString::to_string).collect(),
        }
    };
    (0..picture.page_count()).map(page).collect()
}

pub fn first_page(file: &[u8]) -> Page {
    pages_of(&Picture::from_bytes("it", file).unwrap()).remove(0)
}

pub fn ran(output: std::process::Output) -> Ran {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!stderr.contains("panicked"), "{stderr}");
    Ran { status: output.status.code().expect("it was not killed"), stdout, stderr }
}

pub fn faulty_library() -> PathBuf {
    let library = Path::new(BINARY).with_file_name("examples/libfaulty_opencl.so");
    assert!(library.exists(), "{library:?} is missing: `cargo build --examples` makes it");
    library
}

/// The deadline only ends a test that would hang. It is no measure of speed.
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(150), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn noise(width: usize, height: usize, sample_type: SampleType, seed: u64) -> Arc<Plane> {
    let (least, most) = if sample_type.is_integer() { sample_type.limits() } else { (-1000.0, 3000.0) };
    let mut random = fastrand::Rng::with_seed(seed);
    let values: Vec<f64> = (0..width * height).map(|_| least + (most - least) * random.f64()).collect();
    plane(width, sample_type, &values)
}

pub fn extent([frames, channels, slices, height, width]: [usize; 5]) -> Extent {
    Extent::of_page(Size::new(width, height)).with(Axis::T, frames).with(Axis::C, channels).with(Axis::Z, slices)
}

/// The values are in the order of memory: T, C, Z, Y and X. Its Z is known to be depth.
pub fn stack(shape: [usize; 5], sample_type: SampleType, values: &[f64]) -> Arc<MemoryImage> {
    let mut info = Info::new(extent(shape), sample_type);
    info.metadata.z_is_depth = true;
    Arc::new(MemoryImage::new(info, plane(shape[4], sample_type, values)))
}

pub fn noise_stack(shape: [usize; 5], sample_type: SampleType, seed: u64) -> Arc<MemoryImage> {
    stack(shape, sample_type, &values(&noise(shape[4], shape[..4].iter().product(), sample_type, seed)))
}

pub fn reference_of_stack(input: &Arc<MemoryImage>, steps: &str) -> Block {
    compute_image(&engine_without_drivers(), input, steps, &on_device("builtin")).0
}

pub fn plane(width: usize, sample_type: SampleType, values: &[f64]) -> Arc<Plane> {
    Arc::new(Plane::from_fn(Size::new(width, values.len() / width), sample_type, |x, y| values[y * width + x]).unwrap())
}

pub fn values(plane: &Plane) -> Vec<f64> {
    plane.patch(plane.size().whole()).values().into()
}

/// A space before a letter starts the next step.
pub fn recipe(steps: &str) -> Recipe {
    let words: Vec<&str> = steps.split_whitespace().collect();
    let steps = words.chunk_by(|_, next| !next.starts_with(char::is_alphabetic));
    let mut recipe = Recipe { steps: steps.map(|words| words.join(" ").parse().unwrap()).collect() };
    recipe.steps.iter_mut().for_each(Step::load_kernel);
    recipe
}

pub fn on_device(id: &str) -> Options {
    Options { device: DeviceChoice::Named(id.into()), allow_fallback: false, ..Options::default() }
}

pub fn page_image(plane: &Arc<Plane>) -> Arc<MemoryImage> {
    Arc::new(MemoryImage::new(Info::of_plane(plane), plane.clone()))
}

/// The result's pages come one below the other.
pub fn compute_image(engine: &Engine, input: &Arc<MemoryImage>, steps: &str, options: &Options) -> (Block, Report) {
    let Info { extent, sample_type, .. } = input.info();
    let what = format!("{steps} on {extent} {sample_type}, {options:?}");
    let result =
        engine.process(input.clone(), &recipe(steps), options).unwrap_or_else(|error| panic!("{what}: {error}"));
    let block = result.read(result.info().extent.whole(), &Control::default());
    let report = result.report();
    let logs: Vec<String> = report.attempts.iter().map(|attempt| attempt.full_log()).collect();
    (block.unwrap_or_else(|error| panic!("{what}: {error}\n{}", logs.concat())), report)
}

pub fn compute(engine: &Engine, input: &Arc<Plane>, steps: &str, options: &Options) -> (Arc<Plane>, Report) {
    let (block, report) = compute_image(engine, &page_image(input), steps, options);
    (block.plane().clone(), report)
}

pub fn engine_without_drivers() -> Engine {
    let launcher =
        Launcher { program: BINARY.into(), arguments: Vec::new(), environment: HashMap::new(), cache_folder: None };
    Engine::new(Catalog::without_drivers(launcher))
}

/// By the steps' references.
pub fn reference(input: &Arc<Plane>, steps: &str, output_type: Option<SampleType>) -> (Arc<Plane>, Report) {
    compute(&engine_without_drivers(), input, steps, &Options { output_type, ..on_device("builtin") })
}

pub fn sentences(report: &Report) -> Vec<String> {
    report.notices().iter().map(ToString::to_string).collect()
}

#[track_caller]
pub fn assert_within(got: &Plane, expected: &Plane, tolerance: f64, what: &str) {
    assert_eq!((got.size(), got.sample_type()), (expected.size(), expected.sample_type()), "{what}");
    for (index, (found, wanted)) in values(got).into_iter().zip(values(expected)).enumerate() {
        let (x, y) = (index % got.size().width, index / got.size().width);
        let is_right = (found - wanted).abs() <= tolerance || found == wanted || found.is_nan() && wanted.is_nan();
        assert!(is_right, "{what}: {found} at {x}, {y} of {}, not {wanted}", got.size());
    }
}

pub fn signal(process: i32, signal: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {process}")]).status().unwrap().success());
}

/// Open files, and resident KiB.
pub fn use_by_process(folder: &Path) -> [usize; 2] {
    let pages = fs::read_to_string(folder.join("statm")).ok().and_then(|text| text.split(' ').nth(1)?.parse().ok());
    [fs::read_dir(folder.join("fd")).map_or(0, Iterator::count), 4 * pages.unwrap_or(0)]
}

pub fn asset(name: &str) -> String {
    format!("{}/assets/{name}", env!("CARGO_MANIFEST_DIR"))
}
