use serde_json::json;

use super::arguments::Survey;
use super::progress::with_bar;
use super::{Answer, tell};
use crate::engine::{Control, SelfTest};
use crate::error::Result;

/// Fails if a usable device fails a test, or if no device was usable.
pub fn self_test(survey: Survey) -> Result<Answer> {
    let (engine, devices) = survey.start()?;
    let mut text = format!("Greyscope {}\n", env!("CARGO_PKG_VERSION"));
    let mut entries = Vec::new();
    let mut failures = Vec::new();
    for device in &devices {
        tell(format_args!("Testing {}", device.name()));
        let control = Control::default();
        let tests = with_bar(&control, |bar| {
            bar.set_prefix("of the tests");
            engine.self_test(device, &survey.limits.options(), &control)
        })?;
        let first_failure = tests.iter().map(|test| &test.report).find(|report| report.failure.is_some());
        failures.extend(device.objection().is_none().then_some(first_failure.is_some()));
        text += &format!("\n{}", SelfTest::table(device, &tests));
        let entry = |SelfTest { step, sample_type, report }: &SelfTest| json!({ "step": step.to_string(), "type": sample_type.to_string(), "status": report.status(), "max_error": report.max_error });
        entries.push(json!({
            "id": device.id, "name": device.name(), "kind": device.kind,
            "status": first_failure.map_or("ok".into(), |report| report.status()),
            "detail": first_failure.and_then(|report| report.explanation()),
            "tests": tests.iter().map(entry).collect::<Vec<_>>(),
        }));
    }
    Ok(Answer {
        text,
        json: json!({ "devices": entries }),
        status: u8::from(failures.is_empty() || failures.contains(&true)),
    })
}
