use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use super::figure::FigureArguments;
use super::tell;
use crate::devices::{Catalog, Device, DeviceChoice, Launcher};
use crate::engine::{Control, Engine, Options, Shard};
use crate::error::{Error, Result};
use crate::formats::{Compression, Folder, Picture};
use crate::picture::SampleType;
use crate::steps::{Recipe, ScheduleKind, Step};
use crate::user_kernel::{Definition, UserKernel};

/// Upscales and filters greyscale images with OpenCL. With no command, it opens the window.
#[derive(Parser)]
#[command(name = "greyscope", version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Images, folders, a recipe or kernels to open in the window
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Lists every device, usable or not, and why
    Devices {
        /// Adds versions, memory, limits and extensions
        #[arg(long)]
        details: bool,
        #[command(flatten)]
        timeout: Timeout,
        #[command(flatten)]
        form: Form,
    },
    /// Lists every step and its parameters
    Steps {
        #[command(flatten)]
        form: Form,
    },
    /// Gives an image's size, axes, type, values and calibration
    Info {
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        form: Form,
    },
    /// Runs steps on images. With no step, it converts
    Run(Run),
    /// Draws the result of steps as a page, a montage or a movie, in colour and with a scale bar
    Figure(FigureArguments),
    /// Runs steps on every device, or those named, and gives each one's build log, timings and error
    Compare(Compare),
    /// Builds a kernel on every device, or those named, and gives each one's log and diagnostics
    Build(Build),
    /// Checks every step and type against the reference on every device, or those named
    SelfTest(Survey),
    /// Prints the script that completes Greyscope's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Writes the man pages into a folder
    #[command(hide = true)]
    ManPages { folder: PathBuf },
    /// Prints the programs that the steps give to a GPU
    #[command(hide = true)]
    GpuPrograms,
}

impl Command {
    pub fn wants_json(&self) -> bool {
        match self {
            Self::Devices { form, .. }
            | Self::Steps { form }
            | Self::Info { form, .. }
            | Self::Figure(FigureArguments { form, .. })
            | Self::Run(Run { form, .. }) => form.json,
            Self::Compare(Compare { survey, .. }) | Self::Build(Build { survey, .. }) | Self::SelfTest(survey) => {
                survey.form.json
            }
            Self::Completions { .. } | Self::ManPages { .. } | Self::GpuPrograms => false,
        }
    }
}

#[derive(Args)]
pub struct Form {
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
}

/// For commands that read one picture.
#[derive(Args)]
pub struct Inputs {
    /// An image, or with --stack several of them or a folder
    #[arg(value_name = "INPUT", required = true)]
    paths: Vec<PathBuf>,
    /// Takes the inputs as the pages of one stack
    #[arg(long)]
    stack: bool,
    #[command(flatten)]
    missing: Missing,
}

#[derive(Args)]
pub struct Missing {
    /// A value that marks missing pixels; may be repeated
    #[arg(long = "missing", value_name = "VALUE", allow_hyphen_values = true)]
    pub values: Vec<f64>,
}

impl Inputs {
    pub fn open(&self) -> Result<Picture> {
        Ok(self.open_as_stated()?.with_missing(&self.missing.values))
    }

    fn open_as_stated(&self) -> Result<Picture> {
        match &self.paths[..] {
            paths if self.stack => Picture::open_stack(paths),
            [path] if Folder::is_at(path) => {
                let cause = "it is a folder; add --stack to take its images as one stack".into();
                Err(Error::CannotRead { name: path.display().to_string(), cause })
            }
            [path] => Picture::open(path),
            _ => Err(Error::Usage(
                "There are several inputs: give one, or add --stack to take them as one stack.".into(),
            )),
        }
    }
}

#[derive(Args)]
pub struct Run {
    /// Images, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// A file, whose extension names the format and which takes several inputs as one stack, or a folder
    #[arg(short, long)]
    pub output: PathBuf,
    /// Takes each folder of inputs, or each DICOM series in it, as one stack
    #[arg(long)]
    pub stack: bool,
    #[command(flatten)]
    pub missing: Missing,
    /// The format of the files in an output folder: tif, png, fits, pgm, jpg, zarr, mrc, nii or nii.gz
    #[arg(long, value_name = "EXT")]
    pub format: Option<String>,
    /// Writes TIFF in tiles, which viewers of large images read in parts
    #[arg(long)]
    pub tiled: bool,
    /// Compresses TIFF, without loss
    #[arg(long, value_name = "METHOD", ignore_case = true)]
    pub compress: Option<Compression>,
    /// Replaces files that exist
    #[arg(long)]
    pub overwrite: bool,
    /// Leaves out inputs whose outputs exist, and the finished chunks of a Zarr output, which resumes an interrupted run
    #[arg(long, conflicts_with = "overwrite")]
    pub skip_existing: bool,
    /// Takes share I of N, counted from 1, so that N commands split the inputs, or one Zarr output, between them
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    pub shard: Shard,
    #[command(flatten)]
    pub work: Work,
    /// auto, gpu, cpu, builtin, an ID or part of a name
    #[arg(long, default_value = "auto")]
    pub device: DeviceChoice,
    /// Fails where the work would go to another device
    #[arg(long)]
    pub no_fallback: bool,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    form: Form,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub work: Work,
    /// Writes each device's difference image into this folder
    #[arg(long, value_name = "FOLDER")]
    pub differences: Option<PathBuf>,
    /// Also times your own kernels with each work-group size that a device allows
    #[arg(long)]
    pub tune: bool,
    /// Replaces difference images that exist
    #[arg(long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub survey: Survey,
}

#[derive(Args)]
pub struct Build {
    /// OpenCL C source, or a SPIR-V module
    pub file: PathBuf,
    /// Also prints the compiled program, where that is text, such as PTX
    #[arg(long)]
    pub binary: bool,
    #[command(flatten)]
    pub macros: Macros,
    #[command(flatten)]
    pub survey: Survey,
}

#[derive(Args)]
pub struct Macros {
    /// Sets a macro in your own kernels, in the place of any @define of that name; may be repeated
    #[arg(long = "define", value_name = "NAME=VALUE")]
    pub definitions: Vec<Definition>,
}

#[derive(Args)]
pub struct Work {
    /// `name` or `name:key=value,key=value`; may be repeated. `greyscope steps` lists them
    #[arg(long = "step", value_name = "TEXT")]
    steps: Vec<String>,
    /// A recipe file, whose steps come first
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// Lets the recipe file run the kernels that it names. They are programs, with all your rights
    #[arg(long)]
    allow_kernels: bool,
    #[command(flatten)]
    macros: Macros,
    /// Converts the result by value, without scaling
    #[arg(long = "type", value_name = "TYPE", ignore_case = true)]
    pub output_type: Option<SampleType>,
}

impl Work {
    pub fn recipe(&self) -> Result<Recipe> {
        let mut recipe = self.recipe.as_deref().map(Recipe::load).transpose()?.unwrap_or_default();
        if let Some(file) = recipe.steps.iter().find_map(Step::kernel_file).filter(|_| !self.allow_kernels) {
            let advice = "That is a program, with all your rights. If you trust it, add --allow-kernels";
            return Err(Error::Usage(format!("The recipe runs the kernel {}. {advice}.", file.display())));
        }
        recipe.steps.extend(self.steps.iter().map(|text| text.parse()).collect::<Result<Vec<_>>>()?);
        let definitions = &self.macros.definitions;
        if !definitions.is_empty() && !recipe.has_kernel() {
            return Err(Error::Usage("--define is for your own kernels, and no step is one.".into()));
        }
        for step in &mut recipe.steps {
            step.kernel = step.kernel_file().map(|file| Arc::new(UserKernel::load_with(file, definitions)));
        }
        recipe.needs().and(Ok(recipe))
    }
}

#[derive(Args)]
pub struct Timeout {
    /// How long a device may go without progress
    #[arg(long, value_name = "SECONDS", default_value = Options::DEFAULT_TIMEOUT.as_secs().to_string(), value_parser = seconds)]
    pub timeout: Duration,
}

#[derive(Args)]
pub struct Limits {
    /// Bounds the device's buffers and the staging buffers, such as 256M
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    memory: Option<usize>,
    #[command(flatten)]
    timeout: Timeout,
    /// Walks the image as this kind of device does, to test kernels elsewhere
    #[arg(long)]
    schedule: Option<ScheduleKind>,
}

impl Limits {
    pub fn options(&self) -> Options {
        Options { memory: self.memory, timeout: self.timeout.timeout, schedule: self.schedule, ..Options::default() }
    }
}

/// For commands that try devices one by one.
#[derive(Args)]
pub struct Survey {
    /// auto, gpu, cpu, builtin, an ID or part of a name; may be repeated
    #[arg(long = "device", value_name = "DEVICE")]
    choices: Vec<DeviceChoice>,
    /// Compiles from source, whatever the cache holds
    #[arg(long)]
    rebuild: bool,
    /// Has no effect: this command never falls back
    #[arg(long = "no-fallback", hide = true)]
    _no_fallback: bool,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    form: Form,
}

impl Survey {
    /// An engine, and the devices to try.
    pub fn start(&self) -> Result<(Engine, Vec<Device>)> {
        let catalog = discover(self.limits.timeout.timeout)?;
        let listing = catalog.full_listing(Control::default().cancel_flag());
        listing.broken_drivers.iter().for_each(|driver| tell(driver.fallback().detail));
        let named = self.choices.iter().map(|choice| choice.matches(&listing)).collect::<Result<Vec<_>>>()?.concat();
        let devices: Vec<Device> =
            listing.devices.iter().filter(|device| named.is_empty() || named.contains(device)).cloned().collect();
        let engine = Engine::new(catalog);
        devices.iter().filter(|_| self.rebuild).for_each(|device| engine.rebuild(device));
        Ok((engine, devices))
    }
}

/// It starts no driver for a job that needs none.
pub fn catalog_for(recipe: &Recipe, options: &Options) -> Result<Arc<Catalog>> {
    let is_named = matches!(options.device, DeviceChoice::Named(_));
    match options.device.is_builtin() || recipe.steps.is_empty() && !is_named {
        true => Ok(Catalog::without_drivers(Launcher::for_this_process()?)),
        false => discover(options.timeout),
    }
}

pub fn discover(timeout: Duration) -> Result<Arc<Catalog>> {
    Ok(Catalog::discover(Launcher::for_this_process()?, timeout, || {}))
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0")
}

fn bytes(text: &str) -> std::result::Result<usize, &'static str> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).ok().filter(|&bytes| bytes > 0);
    bytes.map(|bytes| bytes as usize).ok_or("give a size above 0, such as 256M or 2G")
}
