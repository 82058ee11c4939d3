use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use indicatif::ProgressBar;
use serde_json::json;

use super::arguments::{Run, catalog_for};
use super::progress::with_bar;
use super::{Answer, exit_status, milliseconds, tell};
use crate::devices::{DeviceChoice, Needs};
use crate::engine::{Batch, Control, Destinations, Engine, Existing, FileJob, FileReport, Notice, Options};
use crate::error::{Error, Result};
use crate::formats::{FileNotice, Format, Output, Packing};

pub fn run(arguments: Run) -> Result<Answer> {
    let recipe = arguments.work.recipe()?;
    let options = Options {
        device: arguments.device,
        allow_fallback: !arguments.no_fallback,
        output_type: arguments.work.output_type,
        ..arguments.limits.options()
    };
    let is_named = matches!(options.device, DeviceChoice::Named(_));
    let catalog = catalog_for(&recipe, &options)?;
    let plan = if arguments.stack { Destinations::plan_stacks } else { Destinations::plan };
    let mut all = plan(&arguments.inputs, &arguments.output, arguments.format.as_deref())?;
    for job in &mut all.jobs {
        job.missing.clone_from(&arguments.missing.values);
    }
    let packing = Packing { is_tiled: arguments.tiled, compression: arguments.compress };
    let takes_packing = |job: &FileJob| Format::named_by(&job.output).is_some_and(Format::takes_packing);
    if packing != Packing::default() && !all.jobs.iter().any(takes_packing) {
        return Err(Error::Usage("--tiled and --compress are for TIFF, and no output is one.".into()));
    }
    let jobs = all.share(arguments.shard, &arguments.output);
    let has_many = all.jobs.len() > 1;
    let control = Control::default();
    if is_named {
        options.device.first(&catalog.listing_for(&options.device, control.cancel_flag()), &Needs::usual())?;
    }
    all.notices.iter().for_each(tell);
    let existing = Existing::of_flags(arguments.overwrite, arguments.skip_existing);

    let engine = Engine::new(catalog);
    let batch =
        Batch::new(&engine, &recipe, &options, &control, existing).with_packing(packing).with_shard(arguments.shard);
    batch.reserve_names(&all.jobs);
    let reports = with_bar(&control, |bar| run_and_tell(&batch, &jobs, has_many, bar));
    let statuses: Vec<u8> = reports.iter().filter_map(|file| file.outputs.as_ref().err()).map(exit_status).collect();
    if has_many {
        tell(format_args!("{} of {} files done, {} failed.", jobs.len() - statuses.len(), jobs.len(), statuses.len()));
    }
    let results: Vec<_> = jobs.iter().zip(&reports).map(|(job, file)| entry(job, file)).collect();
    Ok(Answer {
        text: String::new(),
        json: json!({ "results": results }),
        status: statuses.into_iter().max().unwrap_or(0),
    })
}

/// Tells of each file as it ends. The reports are in the order of the jobs.
fn run_and_tell(batch: &Batch, jobs: &[FileJob], has_many: bool, bar: &ProgressBar) -> Vec<FileReport> {
    let reports = Mutex::new(BTreeMap::new());
    let stories_told = Mutex::new(HashSet::new());
    bar.set_prefix(format!("0 of {} files", jobs.len()));
    batch.run(jobs, |index, file| {
        bar.suspend(|| tell_of_file(&jobs[index], &file, has_many, &mut stories_told.lock().unwrap()));
        let mut reports = reports.lock().unwrap();
        reports.insert(index, file);
        bar.set_prefix(format!("{} of {} files", reports.len(), jobs.len()));
    });
    reports.into_inner().unwrap().into_values().collect()
}

/// A fallback that holds for a whole folder is told once.
fn tell_of_file(job: &FileJob, file: &FileReport, is_one_of_many: bool, stories_told: &mut HashSet<String>) {
    let prefix = if is_one_of_many { format!("{}: ", job.input.display()) } else { String::new() };
    // An error that no device was left has the whole story in it.
    let story = file.report.fallback_story().filter(|_| !matches!(file.outputs, Err(Error::NoDevice(_))));
    if let Some(story) = story.filter(|story| stories_told.insert(story.clone())) {
        tell(story);
    }
    if let Some(printed) = file.report.printed.text() {
        tell(format_args!("{prefix}The kernel printed:\n{printed}"));
    }
    match (&file.outputs, &file.report.device) {
        (Err(error), _) if job.conflict.is_some() || matches!(error, Error::CannotRead { .. }) => tell(error),
        (Err(error), _) => tell(format_args!("{prefix}{error}")),
        (Ok(outputs), device) => {
            file.report.motion_story().iter().for_each(|story| tell(format_args!("{prefix}{story}")));
            for notice in file.report.notices() {
                tell(format_args!("{prefix}{}", notice.sentence_for(&job.output)));
            }
            if let (Some(device), false) = (device, is_one_of_many) {
                let place = if file.report.attempts.is_empty() || file.report.substitute.is_some() {
                    String::new()
                } else {
                    format!(", computed on {}", device.place())
                };
                let is_share = file
                    .report
                    .notices()
                    .iter()
                    .any(|notice| matches!(notice, Notice::File(FileNotice::StoreUnfinished { .. })));
                let what = if is_share { "a share of " } else { "" };
                tell(format_args!("Wrote {what}{}{place}.", Output::describe_paths(outputs)));
            }
        }
    }
}

fn entry(job: &FileJob, FileReport { outputs, report }: &FileReport) -> serde_json::Value {
    let written: Vec<String> = outputs.iter().flatten().map(|path| path.display().to_string()).collect();
    json!({
        "input": job.input.display().to_string(),
        "output": written.first().cloned().unwrap_or(job.output.display().to_string()),
        "outputs": written,
        "device": report.substitute.as_ref().or(report.device.as_ref()).map(|device| json!({ "id": device.id, "name": device.name(), "kind": device.kind })),
        "notices": report.notices().iter().map(|notice| notice.sentence_for(&job.output)).collect::<Vec<_>>(),
        "chosen": report.chosen,
        "motions": report.motions,
        "combination": report.combination,
        "check_ms": report.attempts.iter().map(|attempt| milliseconds(attempt.timing.check)).sum::<f64>(),
        "error": outputs.as_ref().err().map(ToString::to_string),
        "fallbacks": report.fallbacks,
        "printed": report.printed.text(),
    })
}
