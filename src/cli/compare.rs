use serde_json::json;

use super::arguments::Compare;
use super::progress::with_bar;
use super::{Answer, build, milliseconds, table, tell, tuning};
use crate::engine::{Comparison, Control, DeviceReport, Options, Timing};
use crate::error::{Error, Result};
use crate::formats::{Output, make_folder};
use crate::picture::{Info, PagePosition};
use crate::source::FileImage;

const DEFAULT_STEP: &str = "scale-up2";

pub fn compare(arguments: Compare) -> Result<Answer> {
    let mut recipe = arguments.work.recipe()?;
    if arguments.tune && !recipe.has_kernel() {
        return Err(Error::Usage("--tune is for your own kernels, as in --step kernel:file=mine.cl.".into()));
    }
    let input = FileImage { picture: arguments.inputs.open()?.into(), index: 0 };
    if recipe.steps.is_empty() {
        tell(format_args!("No step was given, so this compares {DEFAULT_STEP}."));
        recipe.steps.push(DEFAULT_STEP.parse()?);
    }
    let options = Options { output_type: arguments.work.output_type, ..arguments.survey.limits.options() };
    let (engine, devices) = arguments.survey.start()?;
    let control = Control::default();
    let mut comparison = Comparison::new(&engine, &input, PagePosition::default(), &recipe, &options, &control)?;
    input.picture.notices().iter().for_each(tell);
    let reports: Result<Vec<DeviceReport>> = with_bar(&control, |bar| {
        let mut reports = Vec::new();
        for device in &devices {
            bar.set_prefix(format!("on {}", device.name()));
            reports.push(comparison.measure(device, &control.part(1.0 / devices.len() as f64))?);
        }
        Ok(reports)
    });
    let reports = reports?;
    if let Some(folder) = &arguments.differences {
        make_folder(folder)?;
        for device in reports.iter().filter(|report| report.failure.is_none()).map(|report| &report.device) {
            let (difference, against) = comparison.difference(device)?;
            let path = folder.join(device.id.replace(':', "-")).with_added_extension("tif");
            let output = Output::create(
                &path,
                &[Info::new(difference.region().extent(), difference.sample_type())],
                arguments.overwrite,
            )?;
            output.write(0, &difference)?;
            tell(format_args!("Wrote {}: {} less {against}.", output.publish()?[0].display(), device.name()));
        }
    }

    let heading = ["ID", "Device", "Status"].into_iter().chain(DeviceReport::COLUMNS).map(String::from).collect();
    let row = |report: &DeviceReport| {
        [report.device.id.clone(), report.device.name().into(), report.status()]
            .into_iter()
            .chain(report.cells())
            .collect()
    };
    let mut text = build::sections(&reports, false);
    text += &table(&[heading].into_iter().chain(reports.iter().map(row)).collect::<Vec<_>>());
    for report in &reports {
        let name = report.device.name();
        if let (Some(count), Some(against)) = (report.differing_pixels, &report.measured_against) {
            text += &format!("{name}: {count} pixels differ from those of {against}.\n");
        }
        report.warnings().for_each(|warning| tell(format_args!("{name}: {warning}")));
    }
    reports.iter().filter_map(DeviceReport::explanation).for_each(tell);
    let mut entries: Vec<_> = reports.iter().map(entry).collect();
    for (report, entry) in reports.iter().zip(&mut entries) {
        if arguments.tune && report.failure.is_none() {
            let tunings = comparison.tune(&report.device)?;
            text.extend(tunings.iter().map(tuning::section));
            entry["tuning"] = tunings.iter().map(tuning::entry).collect();
        }
    }
    let status = u8::from(reports.iter().all(|report| report.failure.is_some()));
    Ok(Answer { text, json: json!({ "devices": entries }), status })
}

fn entry(report: &DeviceReport) -> serde_json::Value {
    let Timing { upload, kernel, download, check, total, .. } = report.timing;
    let mut entry = build::entry(report);
    for (name, time) in
        [("upload", upload), ("kernel", kernel), ("download", download), ("check", check), ("total", total)]
    {
        entry[format!("{name}_ms")] = json!(report.failure.is_none().then(|| milliseconds(time)));
    }
    entry["step_ms"] = report.step_times.iter().copied().map(milliseconds).collect();
    entry["max_error"] = json!(report.max_error);
    entry["differing_pixels"] = json!(report.differing_pixels);
    entry["measured_against"] = json!(report.measured_against);
    entry
}
