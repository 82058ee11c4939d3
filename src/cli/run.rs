use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::arguments::{Run, discover};
use super::{Answer, exit_status, milliseconds, tell};
use crate::devices::{Catalog, DeviceChoice, Launcher, Needs};
use crate::engine::{Batch, Control, Destinations, Engine, Existing, FileJob, FileReport, Options};
use crate::error::{Error, Result};
use crate::formats::Output;

const BAR_STEPS: u64 = 1000;
const BAR_INTERVAL: Duration = Duration::from_millis(200);

pub fn run(arguments: Run) -> Result<Answer> {
    let (recipe, device) = (arguments.work.recipe()?, arguments.device);
    let options = Options {
        device,
        allow_fallback: !arguments.no_fallback,
        output_type: arguments.work.output_type,
        ..arguments.limits.options()
    };
    let is_named = matches!(options.device, DeviceChoice::Named(_));
    let catalog = match options.device.is_builtin() || recipe.steps.is_empty() && !is_named {
        true => Catalog::without_drivers(Launcher::for_this_process()?),
        false => discover(options.timeout)?,
    };
    let plan = if arguments.stack { Destinations::plan_stacks } else { Destinations::plan };
    let mut all = plan(&arguments.inputs, &arguments.output, arguments.format.as_deref())?;
    for job in &mut all.jobs {
        job.missing.clone_from(&arguments.missing.values);
    }
    let (jobs, has_many) = (all.share(arguments.shard, &arguments.output), all.jobs.len() > 1);
    let control = Control::default();
    if is_named {
        options.device.first(&catalog.listing_for(&options.device, control.cancel_flag()), &Needs::usual())?;
    }
    all.notices.iter().for_each(tell);
    let existing = match (arguments.overwrite, arguments.skip_existing) {
        (true, _) => Existing::Overwrite,
        (_, true) => Existing::Skip,
        _ => Existing::Refuse,
    };

    let style = ProgressStyle::with_template("{wide_bar} {percent}% {msg}, {eta} left").expect("the template is valid");
    let (bar, done) = (ProgressBar::new(BAR_STEPS).with_style(style), Mutex::new((BTreeMap::new(), HashSet::new())));
    let on_done = |index: usize, file: FileReport| {
        let (reports, stories_told) = &mut *done.lock().unwrap();
        bar.suspend(|| tell_of_file(&jobs[index], &file, has_many, stories_told));
        reports.insert(index, file);
    };
    let engine = Engine::new(catalog);
    thread::scope(|scope| {
        let (alive, ended) = std::sync::mpsc::channel::<()>();
        scope.spawn(|| {
            let _alive = alive;
            let batch = Batch::new(&engine, &recipe, &options, &control, existing);
            batch.reserve_names(&all.jobs);
            batch.run(&jobs, on_done);
        });
        while ended.recv_timeout(BAR_INTERVAL) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
            let files = format!("{} of {} files", done.lock().unwrap().0.len(), jobs.len());
            bar.set_message(control.compiling().unwrap_or(files));
            bar.set_position((control.progress() * BAR_STEPS as f32) as u64);
        }
    });
    bar.finish_and_clear();

    let reports: Vec<FileReport> = done.into_inner().unwrap().0.into_values().collect();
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
            file.report.notices().iter().for_each(|notice| tell(format_args!("{prefix}{notice}")));
            if let (Some(device), false) = (device, is_one_of_many) {
                let place = if file.report.attempts.is_empty() || file.report.substitute.is_some() {
                    String::new()
                } else {
                    format!(", computed on {}", device.place())
                };
                tell(format_args!("Wrote {}{place}.", Output::describe_paths(outputs)));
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
        "notices": report.notices().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "chosen": report.chosen,
        "check_ms": report.attempts.iter().map(|attempt| milliseconds(attempt.timing.check)).sum::<f64>(),
        "error": outputs.as_ref().err().map(ToString::to_string),
        "fallbacks": report.fallbacks,
        "printed": report.printed.text(),
    })
}
