use std::sync::Arc;

use serde_json::{Value, json};

use super::arguments::Build;
use super::{Answer, milliseconds, table, tell};
use crate::devices::Kind;
use crate::engine::{Control, DeviceReport, KernelReport};
use crate::error::{Error, Result};
use crate::opencl::{KernelFacts, KernelLimits, Reason};
use crate::user_kernel::{Diagnostic, UserKernel};

/// Fails if a device that meets the source's needs cannot build it, whether or not it can run as a step.
pub fn build(arguments: Build) -> Result<Answer> {
    let kernel = Arc::new(UserKernel::load_with(&arguments.file, &arguments.macros.definitions));
    let (engine, mut devices) = arguments.survey.start()?;
    devices.retain(|device| device.kind != Kind::Builtin);
    if devices.is_empty() {
        let mistake = kernel.interface.as_ref().err().map(|mistake| format!("{mistake}.\n"));
        return Err(Error::Failed(format!("{}There is no OpenCL device to build on.", mistake.unwrap_or_default())));
    }
    let reports = engine.build(&kernel, &devices, &arguments.survey.limits.options(), &Control::default())?;

    let reasons: Vec<Reason> = reports.iter().filter_map(|report| Some(report.failure.as_ref()?.reason)).collect();
    let declined = reasons.iter().filter(|reason| matches!(reason, Reason::Version | Reason::Capability)).count();
    if declined == reports.len() {
        tell(format_args!("No device meets the needs of {}, so nothing was built.", kernel.name()));
    }
    let text = match &kernel.compilable {
        Err(unreadable) => unreadable.with_source() + "\n",
        Ok(_) if reasons.len() == reports.len() => sections(&reports, arguments.binary) + &summary(&reports),
        Ok(_) => sections(&reports, arguments.binary) + &summary(&reports) + &verdict(&kernel),
    };
    let functions = kernel.functions.iter().map(|function| {
        let reason = function.obstacle.as_ref().map(|obstacle| &obstacle.message);
        json!({ "name": function.name, "runs": reason.is_none(), "reason": reason })
    });
    let json = json!({
        "devices": reports.iter().map(entry).collect::<Vec<_>>(),
        "kernels": functions.collect::<Vec<_>>(),
        "step": { "runs": kernel.interface.is_ok(), "obstacle": kernel.interface.as_ref().err().map(diagnostic_entry) },
    });
    Ok(Answer { text, json, status: u8::from(reasons.len() > declined) })
}

fn summary(reports: &[DeviceReport]) -> String {
    let mut rows = vec![["ID", "Device", "Status", "Build"].map(String::from).into()];
    for report @ DeviceReport { device, .. } in reports {
        rows.push(vec![device.id.clone(), device.name().into(), report.status(), report.cells()[0].clone()]);
    }
    table(&rows)
}

/// Which kernels can run as a step, and why the others cannot.
fn verdict(kernel: &UserKernel) -> String {
    let mut text = String::from("\n");
    for function in &kernel.functions {
        text += &match &function.obstacle {
            None => format!("{} can run as a step.\n", function.name),
            Some(why) => format!("{} cannot run as a step. {}: {}.\n", function.name, why.place(), why.message),
        };
    }
    match &kernel.interface {
        Ok(interface) => text.extend(interface.passes.iter().map(|pass| format!("The step calls {pass}.\n"))),
        Err(why) if kernel.functions.iter().any(|function| function.obstacle.as_ref() == Some(why)) => {}
        Err(why) => text += &format!("The file cannot run as a step yet. {}: {}.\n", why.place(), why.message),
    }
    text
}

/// Each device's log, and what else is known of the user's kernels on it.
pub fn sections(reports: &[DeviceReport], with_binary: bool) -> String {
    let mut text = String::new();
    for (index, report) in reports.iter().enumerate() {
        text += &format!("== {} ({}) ==\n", report.device.name(), report.device.id);
        let mut log = report.log_after(&reports[..index]);
        if let (Some(failure), Some(explanation)) = (&report.failure, report.explanation())
            && !log.contains(&failure.detail)
        {
            log += &format!("\n\n{explanation}");
        }
        text += &format!("{}\n", log.trim());
        for KernelReport { facts, printed, .. } in &report.kernels {
            if let Some(facts) = facts {
                text.extend(facts.details().iter().map(|(name, value)| format!("{name}: {value}\n")));
                text.extend(facts.binary_text().filter(|_| with_binary));
            }
            text.extend(printed.text().map(|printed| format!("The kernel printed:\n{printed}\n")));
        }
        text += "\n";
    }
    text
}

/// What `build` and `compare` both say of a device.
pub fn entry(report: &DeviceReport) -> Value {
    json!({
        "id": report.device.id, "name": report.device.name(), "kind": report.device.kind,
        "status": report.status(), "detail": report.explanation(), "build_log": report.build_log,
        "build_ms": milliseconds(report.timing.build),
        "diagnostics": report.diagnostics().map(diagnostic_entry).collect::<Vec<_>>(),
        "kernels": report.kernels.iter().map(file_entry).collect::<Vec<_>>(),
    })
}

fn diagnostic_entry(Diagnostic { file, line, column, severity, message, fixes, .. }: &Diagnostic) -> Value {
    json!({
        "file": file.display().to_string(), "line": line, "column": column, "severity": severity, "message": message,
        "fixes": fixes.iter().map(|fix| &fix.annotations).collect::<Vec<_>>(),
    })
}

fn file_entry(KernelReport { kernel, facts, printed, warning, .. }: &KernelReport) -> Value {
    let all_limits = facts.as_ref().map_or(&[][..], |facts| &facts.kernels);
    let first_pass = kernel.interface.as_ref().ok().map(|interface| &interface.passes[0].name);
    let own_limits = all_limits.iter().find(|limits| Some(&limits.name) == first_pass).or(all_limits.first());
    json!({
        "file": kernel.path.display().to_string(),
        "limits": own_limits.map(limits_entry),
        "all_limits": all_limits.iter().map(limits_entry).collect::<Vec<_>>(),
        "binary": facts.as_deref().map(binary_entry),
        "printed": printed.text(), "warning": warning,
    })
}

fn limits_entry(limits: &KernelLimits) -> Value {
    json!({
        "kernel": limits.name, "largest_work_group": limits.largest_group, "required_work_group": limits.required_group,
        "preferred_multiple": limits.preferred_multiple,
        "local_bytes": limits.local_bytes, "private_bytes": limits.private_bytes,
    })
}

fn binary_entry(facts: &KernelFacts) -> Value {
    json!({ "kind": facts.binary_kind(), "bytes": facts.binary.len(), "text": facts.binary_text() })
}
