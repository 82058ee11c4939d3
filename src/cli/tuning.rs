//! What `compare --tune` prints.

use serde_json::{Value, json};

use super::{milliseconds, table};
use crate::engine::{GroupTiming, Tuning};

pub fn section(tuning: &Tuning) -> String {
    let mut text = format!("\n{}\n", tuning.heading());
    if !tuning.timings.is_empty() {
        let mut rows = vec![Tuning::COLUMNS.map(String::from).into()];
        rows.extend(tuning.rows().into_iter().map(Vec::from));
        text += &table(&rows);
    }
    text.extend(tuning.remark().map(|remark| remark + "\n"));
    text
}

pub fn entry(tuning: &Tuning) -> Value {
    let in_gigabytes = |speed: Option<f64>| speed.map(|speed| speed / 1e9);
    let group_entry = |timing: &GroupTiming| {
        json!({
            "group": timing.group,
            "kernel_ms": timing.time.map(milliseconds),
            "gb_per_s": in_gigabytes(tuning.speed(timing)),
        })
    };
    json!({
        "kernel": tuning.kernel, "width": tuning.size.width, "height": tuning.size.height,
        "groups": tuning.timings.iter().map(group_entry).collect::<Vec<_>>(),
        "fastest": tuning.fastest().map(group_entry),
        "copy_gb_per_s": in_gigabytes(tuning.copy_speed), "detail": tuning.remark(),
    })
}
