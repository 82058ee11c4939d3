//! The choice of device.

use eframe::egui::{ComboBox, TextWrapMode, Ui};

use super::widgets::{fitted, warning};
use crate::app::state::State;
use crate::devices::{Device, DeviceChoice, Kind, Needs};

const WIDTH: f32 = 230.0;

pub fn show(ui: &mut Ui, state: &mut State) {
    let listing = state.catalog.listing();
    let automatic = match DeviceChoice::Auto.first(&listing, &Needs::usual()) {
        Ok(candidate) if listing.unanswered_drivers == 0 => format!("Auto: {}", candidate.device.name()),
        _ => "Auto: looking for devices".into(),
    };
    let choice_of = |device: &Device| DeviceChoice::Named(device.id.clone());
    let chosen = listing.devices.iter().find(|device| choice_of(device) == state.device);
    let label = ui.label("Device");
    let dropdown = ComboBox::from_id_salt("device").width(WIDTH).truncate().selected_text(fitted(
        ui,
        chosen.map_or(&*automatic, Device::name),
        WIDTH - 36.0,
    ));
    let dropdown = dropdown.show_ui(ui, |ui| {
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        ui.selectable_value(&mut state.device, DeviceChoice::Auto, &automatic);
        for device in &listing.devices {
            let text = match device.kind {
                Kind::Builtin => "builtin  -  Greyscope's own, no OpenCL".into(),
                kind => format!(
                    "{}  -  {}, {kind}, {}  ({})",
                    device.name(),
                    device.facts.platform,
                    device.version(),
                    device.id
                ),
            };
            ui.selectable_value(&mut state.device, choice_of(device), text);
            if let Some(objection) = device.objection() {
                let substitute = listing.substitute(&Needs::usual(), &[]).place();
                warning(ui, format!("      {objection} Its work will go to {substitute}."));
            }
        }
        for driver in &listing.broken_drivers {
            warning(ui, driver.fallback().detail);
        }
    });
    dropdown.response.labelled_by(label.id);
}
