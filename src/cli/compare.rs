use std::time::Duration;

use serde_json::json;

use super::arguments::Compare;
use super::{Answer, table, tell};
use crate::engine::{Control, DeviceReport, Options, Timing};
use crate::error::Result;
use crate::formats::Picture;

const DEFAULT_STEP: &str = "scale-up2";

pub fn compare(arguments: Compare) -> Result<Answer> {
    let mut recipe = arguments.work.recipe()?;
    let page = Picture::open(&arguments.input)?.page(0)?;
    page.notices.iter().for_each(tell);
    if recipe.steps.is_empty() {
        tell(format_args!("No step was given, so this compares {DEFAULT_STEP}."));
        recipe.steps.push(DEFAULT_STEP.parse()?);
    }
    let options = Options { output_type: arguments.work.output_type, ..arguments.survey.limits.options() };
    let (mut engine, devices) = arguments.survey.start()?;
    let compare = |device| engine.compare(device, &page.plane, &recipe, &options, &Control::default());
    let reports = devices.iter().map(compare).collect::<Result<Vec<_>>>()?;

    let log = |report: &DeviceReport| {
        format!("== {} ({}) ==\n{}\n\n", report.device.name(), report.device.id, report.full_log())
    };
    let heading = ["ID", "Device", "Status"].into_iter().chain(DeviceReport::COLUMNS).map(String::from).collect();
    let row = |report: &DeviceReport| {
        [report.device.id.clone(), report.device.name().into(), report.status()]
            .into_iter()
            .chain(report.cells())
            .collect()
    };
    let mut text: String = reports.iter().map(log).collect();
    text += &table(&[heading].into_iter().chain(reports.iter().map(row)).collect::<Vec<_>>());
    reports.iter().filter_map(DeviceReport::explanation).for_each(tell);
    let status = u8::from(reports.iter().all(|report| report.failure.is_some()));
    Ok(Answer { text, json: json!({ "devices": reports.iter().map(entry).collect::<Vec<_>>() }), status })
}

fn entry(report: &DeviceReport) -> serde_json::Value {
    let Timing { build, upload, kernel, download, check, total, .. } = report.timing;
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    let if_done = |time: Duration| report.failure.is_none().then(|| milliseconds(time));
    json!({
        "id": report.device.id, "name": report.device.name(), "kind": report.device.kind,
        "status": report.status(), "detail": report.explanation(), "build_log": report.build_log,
        "build_ms": milliseconds(build), "upload_ms": if_done(upload), "kernel_ms": if_done(kernel),
        "download_ms": if_done(download), "check_ms": if_done(check), "total_ms": if_done(total),
        "max_error": report.max_error,
    })
}
