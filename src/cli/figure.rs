//! `greyscope figure`: a page, a montage or a movie, as the window would show it.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::arguments::{Form, Limits, Missing, Work, catalog_for};
use super::progress::with_bar;
use super::{Answer, exit_status, tell};
use crate::devices::DeviceChoice;
use crate::engine::{Control, Engine, Existing, FileJob, FileReport, Options};
use crate::error::Result;
use crate::figure::{Arrangement, ChannelStyle, ColourMap, Figure, FigureBatch, Stretch, plan_figures, remarks_on};
use crate::picture::Axis;

#[derive(Args)]
pub struct FigureArguments {
    /// Images, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// A .png, .tif, .jpg or .gif file, which takes several inputs as one stack, or a folder
    #[arg(short, long)]
    output: PathBuf,
    /// Takes each folder of inputs, or each DICOM series in it, as one stack
    #[arg(long)]
    stack: bool,
    /// The format of the files in an output folder
    #[arg(long, value_name = "EXT", default_value = "png", value_parser = ["png", "tif", "jpg", "gif"])]
    format: String,
    /// Lays the pages side by side
    #[arg(long, conflicts_with = "movie")]
    montage: bool,
    /// Plays the pages, as an animated PNG or a GIF
    #[arg(long)]
    movie: bool,
    /// What a montage or a movie goes through: t, z or c. The default is the first of those that the result has
    #[arg(long, value_name = "AXIS", value_parser = axis)]
    along: Option<Axis>,
    /// Of a file with several images, which to take, from 1
    #[arg(long, value_name = "NUMBER", value_parser = place)]
    image: Option<usize>,
    /// The result's slice, from 1. The default is one that has content
    #[arg(long, value_name = "NUMBER", value_parser = place)]
    slice: Option<usize>,
    /// The result's frame, from 1
    #[arg(long, value_name = "NUMBER", value_parser = place)]
    frame: Option<usize>,
    /// A channel to show, as NUMBER[:COLOUR][:BLACK..WHITE], such as 2:magenta:100..4000; may be repeated
    #[arg(long = "channel", value_name = "TEXT", value_parser = channel_style)]
    channels: Vec<ChannelStyle>,
    /// Log and asinh bring out faint detail
    #[arg(long, default_value = "linear", ignore_case = true)]
    stretch: Stretch,
    /// Leaves out the scale bar
    #[arg(long)]
    no_scale_bar: bool,
    /// Leaves out each page's time or depth
    #[arg(long)]
    no_stamp: bool,
    /// Leaves out the channels' names
    #[arg(long)]
    no_names: bool,
    /// The time from one frame to the next, in place of what the file states
    #[arg(long, value_name = "SECONDS", value_parser = interval)]
    interval: Option<f64>,
    /// The width of each page, in pixels
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..=Figure::MOST_WIDTH as i64))]
    width: Option<u32>,
    /// A movie's frames per second
    #[arg(long, value_name = "RATE", default_value = "10", value_parser = frame_rate)]
    fps: f64,
    /// Replaces files that exist
    #[arg(long)]
    overwrite: bool,
    /// Leaves out inputs whose figures exist
    #[arg(long, conflicts_with = "overwrite")]
    skip_existing: bool,
    #[command(flatten)]
    missing: Missing,
    #[command(flatten)]
    work: Work,
    /// auto, gpu, cpu, builtin, an ID or part of a name
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    pub form: Form,
}

impl FigureArguments {
    fn figure(&self) -> Figure {
        Figure {
            arrangement: match (self.montage, self.movie) {
                (true, _) => Arrangement::Montage,
                (_, true) => Arrangement::Movie,
                _ => Arrangement::Page,
            },
            along: self.along,
            slice: self.slice,
            frame: self.frame,
            channels: self.channels.clone(),
            stretch: self.stretch,
            has_scale_bar: !self.no_scale_bar,
            has_stamp: !self.no_stamp,
            has_names: !self.no_names,
            interval: self.interval,
            width: self.width.map(|width| width as usize),
            frames_per_second: self.fps,
            ..Figure::default()
        }
    }
}

pub fn figure(arguments: FigureArguments) -> Result<Answer> {
    let recipe = arguments.work.recipe()?;
    let options = Options {
        device: arguments.device.clone(),
        output_type: arguments.work.output_type,
        ..arguments.limits.options()
    };
    let catalog = catalog_for(&recipe, &options)?;
    let mut plan = plan_figures(&arguments.inputs, &arguments.output, &arguments.format, arguments.stack)?;
    for job in &mut plan.jobs {
        job.missing.clone_from(&arguments.missing.values);
    }
    plan.notices.iter().for_each(tell);
    let batch = FigureBatch {
        figure: &arguments.figure(),
        engine: &Engine::new(catalog),
        recipe: &recipe,
        options: &options,
        existing: Existing::of_flags(arguments.overwrite, arguments.skip_existing),
        image: arguments.image,
    };

    let control = Control::default();
    let mut results = Vec::new();
    let mut status = 0;
    with_bar(&control, |bar| {
        batch.run(&plan.jobs, &control, |index, file| {
            results.push(bar.suspend(|| tell_of_figure(&plan.jobs[index], &file, plan.jobs.len() > 1)));
            status = status.max(file.outputs.as_ref().err().map_or(0, exit_status));
        });
    });
    Ok(Answer { text: String::new(), json: json!({ "results": results }), status })
}

/// Returns the same as JSON.
fn tell_of_figure(job: &FileJob, file: &FileReport, is_one_of_many: bool) -> serde_json::Value {
    let prefix = if is_one_of_many { format!("{}: ", job.input.display()) } else { String::new() };
    let remarks = remarks_on(&file.report);
    for remark in &remarks {
        tell(format_args!("{prefix}{remark}"));
    }
    match &file.outputs {
        Err(error) => tell(format_args!("{prefix}{error}")),
        Ok(_) if file.report.device.is_some() => tell(format_args!("Wrote {}.", job.output.display())),
        Ok(_) => {}
    }
    json!({
        "input": job.input.display().to_string(),
        "output": job.output.display().to_string(),
        "notices": remarks,
        "error": file.outputs.as_ref().err().map(ToString::to_string),
    })
}

type Parsed<T> = std::result::Result<T, String>;

fn axis(text: &str) -> Parsed<Axis> {
    let is_named = |axis: &Axis| text.eq_ignore_ascii_case(&axis.letter().to_string());
    Axis::OF_PAGES.into_iter().find(is_named).ok_or("give t, z or c".into())
}

/// Users count from 1.
fn place(text: &str) -> Parsed<usize> {
    text.parse::<usize>().ok().and_then(|number| number.checked_sub(1)).ok_or("give a whole number from 1".into())
}

fn interval(text: &str) -> Parsed<f64> {
    text.parse().ok().filter(|seconds| (1e-9..1e9).contains(seconds)).ok_or("give a number of seconds above 0".into())
}

fn frame_rate(text: &str) -> Parsed<f64> {
    let rates = Figure::FRAME_RATES;
    let advice = format!("give a number from {} to {}", rates.start(), rates.end());
    text.parse().ok().filter(|rate| rates.contains(rate)).ok_or(advice)
}

fn channel_style(text: &str) -> Parsed<ChannelStyle> {
    let mut parts = text.split(':').map(str::trim);
    let mut style = ChannelStyle { channel: place(parts.next().unwrap_or_default())?, ..ChannelStyle::default() };
    for part in parts {
        if let Some((black, white)) = part.split_once("..") {
            let level = |text: &str| text.parse().ok().filter(|level: &f64| level.is_finite());
            style.range = Some(level(black).zip(level(white)).ok_or("give a range as two numbers, as in 100..4000")?);
        } else {
            let maps = ColourMap::value_variants().iter().map(|map| format!("{map:?}").to_lowercase());
            let advice = format!("the colours are {}", maps.collect::<Vec<_>>().join(", "));
            style.map = Some(ColourMap::from_str(part, true).or(Err(advice))?);
        }
    }
    Ok(style)
}
