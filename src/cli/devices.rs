use std::time::Duration;

use serde_json::json;

use super::arguments::discover;
use super::{Answer, table};
use crate::devices::{Device, Fallback};
use crate::engine::Control;
use crate::error::Result;

pub fn list(with_details: bool, timeout: Duration) -> Result<Answer> {
    let listing = discover(timeout)?.full_listing(Control::default().cancel_flag());
    let broken: Vec<Fallback> = listing.broken_drivers.iter().map(|driver| driver.fallback()).collect();
    let advice = listing.advice();

    let row = |device: &Device| {
        let usable = if device.objection().is_none() { "yes" } else { "no" };
        [&device.id, device.name(), &device.facts.platform, &device.kind.to_string(), &device.version(), usable]
            .map(String::from)
            .into()
    };
    let heading = ["ID", "Name", "Platform", "Kind", "Version", "Usable"].map(String::from).into();
    let mut text = table(&[heading].into_iter().chain(listing.devices.iter().map(row)).collect::<Vec<_>>());
    let objections = listing.devices.iter().filter_map(Device::objection);
    for remark in objections
        .chain(broken.iter().map(|driver| driver.detail.clone()))
        .chain(advice.iter().map(|advice| advice.to_string()))
    {
        text += &format!("\n{remark}\n");
    }
    for device in listing.devices.iter().filter(|_| with_details) {
        let rows: Vec<Vec<String>> =
            device.details().into_iter().map(|(name, value)| vec![format!("  {name}"), value]).collect();
        text += &format!("\n{} ({})\n{}", device.name(), device.id, table(&rows));
    }

    let entry = |device: &Device| {
        let facts = &device.facts;
        json!({
            "id": device.id, "name": device.name(), "reported_name": facts.name, "platform": facts.platform,
            "kind": device.kind,
            "version": device.version(), "usable": device.objection().is_none(), "reason": device.objection(),
            "vendor": facts.vendor, "device_version": facts.device_version, "driver_version": facts.driver_version,
            "c_versions": facts.c_versions.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "compute_units": facts.compute_units, "global_memory": facts.global_memory,
            "largest_allocation": facts.largest_allocation, "local_memory": facts.local_memory,
            "largest_work_group": facts.largest_group, "extensions": facts.extensions, "measured_speed": device.speed,
        })
    };
    let devices: Vec<_> = listing.devices.iter().map(entry).collect();
    let advice = (!advice.is_empty()).then(|| advice.join(" "));
    Ok(Answer { text, json: json!({ "devices": devices, "broken_drivers": broken, "advice": advice }), status: 0 })
}
