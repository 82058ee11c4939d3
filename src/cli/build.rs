use std::sync::Arc;

use serde_json::{Value, json};

use super::arguments::Build;
use super::{Answer, milliseconds, table, tell};
use crate::devices::Kind;
use crate::engine::{Control, DeviceReport, KernelReport};
use crate::error::{Error, Result};
use crate::opencl::Reason;
use crate::user_kernel::{Diagnostic, UserKernel};

/// Fails if a device that meets the kernel's needs cannot build it.
pub fn build(arguments: Build) -> Result<Answer> {
    let (kernel, (engine, mut devices)) = (Arc::new(UserKernel::load(&arguments.file)), arguments.survey.start()?);
    devices.retain(|device| device.kind != Kind::Builtin);
    if devices.is_empty() {
        let mistake = kernel.interface.as_ref().err().map(|mistake| format!("{mistake}.\n"));
        return Err(Error::Failed(format!("{}There is no OpenCL device to build on.", mistake.unwrap_or_default())));
    }
    let reports = engine.build(&kernel, &devices, &arguments.survey.limits.options(), &Control::default())?;

    let row = |report: &DeviceReport| {
        vec![report.device.id.clone(), report.device.name().into(), report.status(), report.cells()[0].clone()]
    };
    let heading = ["ID", "Device", "Status", "Build"].map(String::from).into();
    let summary = table(&[heading].into_iter().chain(reports.iter().map(row)).collect::<Vec<_>>());
    let text = match &kernel.interface {
        Ok(_) => reports.iter().map(|report| section(report, arguments.binary)).collect::<String>() + &summary,
        Err(mistake) => format!("{mistake}.\n"),
    };
    let reasons: Vec<_> = reports.iter().map(|report| report.failure.as_ref().map(|failure| failure.reason)).collect();
    let declines = |reason: &Option<Reason>| matches!(reason, Some(Reason::Version | Reason::Capability));
    if reasons.iter().all(declines) {
        tell(format_args!("No device meets the needs of {}, so nothing was built.", kernel.name()));
    }
    let status = u8::from(reasons.iter().any(|reason| reason.is_some() && !declines(reason)));
    Ok(Answer { text, json: json!({ "devices": reports.iter().map(entry).collect::<Vec<_>>() }), status })
}

/// A device's log, and what else is known of the user's kernels on it.
pub fn section(report: &DeviceReport, with_binary: bool) -> String {
    let mut text = format!("== {} ({}) ==\n{}\n", report.device.name(), report.device.id, report.full_log());
    for KernelReport { facts, printed, .. } in &report.kernels {
        text.extend(facts.iter().flat_map(|facts| facts.details()).map(|(name, value)| format!("{name}: {value}\n")));
        text.extend(facts.as_ref().filter(|_| with_binary).and_then(|facts| facts.binary_text()));
        text.extend(printed.text().map(|printed| format!("The kernel printed:\n{printed}\n")));
    }
    text + "\n"
}

/// What `build` and `compare` both say of a device.
pub fn entry(report: &DeviceReport) -> Value {
    let diagnostic = |Diagnostic { file, line, column, severity, message }: &Diagnostic| json!({ "file": file.display().to_string(), "line": line, "column": column, "severity": severity, "message": message });
    let kernel = |KernelReport { kernel, facts, printed, warning, .. }: &KernelReport| {
        let limits = facts.as_ref().map(|facts| {
            json!({
                "largest_work_group": facts.largest_group, "preferred_multiple": facts.preferred_multiple,
                "local_bytes": facts.local_bytes, "private_bytes": facts.private_bytes,
            })
        });
        let binary = facts.as_ref().map(
            |facts| json!({ "kind": facts.binary_kind(), "bytes": facts.binary.len(), "text": facts.binary_text() }),
        );
        json!({ "file": kernel.path.display().to_string(), "limits": limits, "binary": binary, "printed": printed.text(), "warning": warning })
    };
    json!({
        "id": report.device.id, "name": report.device.name(), "kind": report.device.kind,
        "status": report.status(), "detail": report.explanation(), "build_log": report.build_log,
        "build_ms": milliseconds(report.timing.build),
        "diagnostics": report.kernels.iter().flat_map(|kernel| &kernel.diagnostics).map(diagnostic).collect::<Vec<_>>(),
        "kernels": report.kernels.iter().map(kernel).collect::<Vec<_>>(),
    })
}
