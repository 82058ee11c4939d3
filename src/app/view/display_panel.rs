//! The channels, the histogram, the display range and the colours.

use clap::ValueEnum;
use eframe::egui::{ComboBox, DragValue, Ui};
use lucide_icons::Icon;

use super::theme::ROW;
use super::widgets::{dropdown, icon, right_then_left};
use super::{channel_list, histogram};
use crate::app::display::{Levels, Side};
use crate::app::input::Input;
use crate::app::state::State;
use crate::figure::{DisplayWindow, Spread, Stretch, brief, is_overlaid, origin_of_channel};
use crate::picture::SampleType;

/// Each with its level and its width, in Hounsfield units.
const CT_WINDOWS: [(&str, f64, f64); 7] = [
    ("Soft tissue", 40.0, 400.0),
    ("Lung", -600.0, 1500.0),
    ("Bone", 400.0, 1800.0),
    ("Brain", 40.0, 80.0),
    ("Liver", 60.0, 160.0),
    ("Mediastinum", 50.0, 350.0),
    ("Vessels", 300.0, 600.0),
];

pub fn show(ui: &mut Ui, state: &mut State) {
    let (Some(input), Some(keys)) = (state.input.clone(), state.selected_keys()) else { return };
    let info = input.info();
    let right = |ui: &mut Ui, state: &mut State| {
        if is_overlaid(info) {
            let help = "Shows the channels together. Otherwise a slider picks one.";
            ui.checkbox(&mut state.display.wants_overlay, "Overlay").on_hover_text(help);
        }
    };
    right_then_left(ui, state, right, |ui, state| {
        let help = "Changes how the image looks, never its values. A right-drag on it sets window and level.";
        ui.heading("Display").on_hover_text(help);
        if keys[0] != keys[1] {
            ui.spacing_mut().item_spacing.x = 2.0;
            for (adjusts_before, name) in [(true, "Before"), (false, "After")] {
                let side = ui.selectable_value(&mut state.display.adjusts_before, adjusts_before, name);
                side.on_hover_text("The two have ranges of their own. This is the one to adjust.");
            }
        }
    });
    if input.channels.len() > 1 {
        channel_list::show(ui, state, info);
    }

    let Some(key) = state.adjusted_key() else { return };
    let origin = match (key, &state.preview.outline) {
        ((Side::Result, channel), Some(outline)) => origin_of_channel(&outline.placements, channel),
        ((_, channel), _) => Some(channel),
    };
    let (Some(palette), Some(levels)) = (state.palette(key, origin), state.display.levels.get_mut(&key)) else {
        return;
    };
    histogram::show(ui, levels, &palette);
    numbers(ui, levels, input.picture.format.name == "DICOM" || input.is_ct());
    ui.horizontal(|ui| {
        if input.channels.len() == 1 {
            channel_list::colour_button(ui, state, info, input.position.c, "Colour map");
        }
        ranges(ui, state, &input, key, keys);
        let combo_box = ComboBox::from_id_salt("stretch").width(70.0);
        let stretches = Stretch::value_variants().iter().copied();
        dropdown(ui, combo_box, &mut state.display.stretch, stretches, |stretch| format!("{stretch:?}"))
            .accessible_name("Stretch")
            .on_hover_text("Log and asinh bring out faint detail.");
        if let Some(levels) = state.display.levels.get_mut(&key) {
            let invert = ui.toggle_value(&mut levels.window.inverted, icon(Icon::Contrast));
            invert.accessible_name("Invert").on_hover_text("Shows high values dark.");
        }
    });
    // Only floats can be missing. Going by the page's pixels would move the steps as pages are turned.
    let result_type = state.preview.outline.as_ref().map(|outline| outline.info.sample_type);
    if [Some(info.sample_type), result_type].contains(&Some(SampleType::F32)) {
        ui.horizontal(|ui| {
            let colour = ui.color_edit_button_srgb(&mut state.display.missing);
            colour.labelled_by(ui.label("Missing pixels").id).on_hover_text("The colour of NaN and infinity.");
        });
    }
    ui.separator();
}

/// Radiologists think in level and width, and everyone else in black and white.
fn numbers(ui: &mut Ui, levels: &mut Levels, has_level_and_width: bool) {
    let speed = (levels.spread.bulk.1 - levels.spread.bulk.0) / 300.0;
    let number = |ui: &mut Ui, name: &str, value: &mut f64| {
        let label = ui.label(name);
        let before = *value;
        let field = DragValue::new(value).speed(speed).custom_formatter(|value, _| brief(value));
        ui.add_sized([70.0, ROW], field).labelled_by(label.id);
        *value = if value.is_finite() { *value } else { before };
        *value != before
    };
    let window = &mut levels.window;
    ui.horizontal(|ui| {
        if !has_level_and_width {
            number(ui, "Black", &mut window.black);
            number(ui, "White", &mut window.white);
            return;
        }
        let mut level = window.black.midpoint(window.white);
        let mut width = window.white - window.black;
        if number(ui, "Level", &mut level) | number(ui, "Width", &mut width) {
            (window.black, window.white) = around(level, width);
        }
    });
}

fn around(level: f64, width: f64) -> (f64, f64) {
    (level - width / 2.0, level + width / 2.0)
}

/// `keys` are those of the selected channel before and after, and `key` is the one that is adjusted.
fn ranges(ui: &mut Ui, state: &mut State, input: &Input, key: (Side, usize), keys: [(Side, usize); 2]) {
    let Some(levels) = state.display.levels.get(&key) else { return };
    let of_window = |window: DisplayWindow| (window.black, window.white);
    let mut offered = vec![
        ("Auto", levels.spread.bulk, "From the 0.1 to the 99.9 percentile.".to_string()),
        ("Full", levels.spread.range, "From the least value to the greatest.".into()),
        ("As opened", of_window(levels.first_window), "The file's own range, or the one that it opened with.".into()),
    ];
    let other = keys.into_iter().find(|other| *other != key).and_then(|other| state.display.levels.get(&other));
    if let Some(other) = other {
        let name = if key == keys[1] { "Same as before" } else { "Same as after" };
        offered.push((name, of_window(other.window), "So that brightness can be compared.".into()));
    }
    if input.is_ct() {
        for (name, level, width) in CT_WINDOWS {
            offered.push((name, around(level, width), format!("Level {level}, width {width}.")));
        }
    }
    let current = of_window(levels.window);
    let name = offered.iter().rev().find(|(_, range, _)| *range == current).map_or("Custom", |(name, ..)| name);
    let mut chosen = None;
    let combo_box = ComboBox::from_id_salt("range").width(104.0).truncate().selected_text(name).show_ui(ui, |ui| {
        for (offer, range, help) in &offered {
            if ui.selectable_label(*offer == name, *offer).on_hover_text(help).clicked() {
                chosen = Some(*range);
            }
        }
        let help = "Auto, judged from this page alone. It then holds for all pages.";
        if input.stack_axis().is_some() && ui.selectable_label(false, "For this page").on_hover_text(help).clicked() {
            let planes = state.measured_planes();
            chosen = planes.get(usize::from(key != keys[0])).map(|(plane, _)| Spread::of_plane(plane).bulk);
        }
    });
    combo_box.response.accessible_name("Range").on_hover_text("Sets the values that are black and white.");
    if let (Some(range), Some(levels)) = (chosen, state.display.levels.get_mut(&key)) {
        (levels.window.black, levels.window.white) = range;
    }
}
