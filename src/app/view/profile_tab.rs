//! The values along the line or through the pages, and the statistics of the rectangle.

use eframe::egui::{Align, Color32, Grid, Layout, Panel, ScrollArea, Ui};
use egui_plot::{AxisHints, Corner, Legend, Line, Plot};
use lucide_icons::Icon;

use super::widgets::{capitalised, command_button, command_icon, exact};
use crate::app::commands::{CLEAR, CROP, SET_SCALE};
use crate::app::dialog::Wanted;
use crate::app::measuring::Readings;
use crate::app::profile::{Profile, ProfileSample};
use crate::app::saving::Saved;
use crate::app::state::State;
use crate::figure::{brief, round_number};
use crate::picture::{Axis, Summary};

pub fn show(ui: &mut Ui, state: &mut State) {
    let has_line = state.measuring.line.is_some();
    let has_rectangle = state.measuring.rectangle.is_some();
    let Some(input) = state.input.clone().filter(|_| has_line || has_rectangle) else {
        ui.weak("Choose Line or Rectangle in the toolbar, and drag on the image.");
        return;
    };
    let info = input.info();
    let mut choices: Vec<Option<Axis>> = has_line.then_some(None).into_iter().collect();
    let has_pages = |&axis: &Axis| has_rectangle && info.extent.along(axis) > 1;
    choices.extend([Axis::Z, Axis::T].into_iter().filter(has_pages).map(Some));
    if !choices.contains(&state.measuring.along) {
        state.measuring.along = choices.first().copied().flatten();
    }
    state.update_readings();
    if let Some(axis) = state.measuring.along {
        state.update_means(axis);
    }
    let profile = state.profile();

    ui.horizontal(|ui| {
        if !choices.is_empty() {
            ui.label("Along the");
        }
        for choice in choices {
            let name = choice.map_or("line".into(), |axis| format!("{}s", info.noun_of(axis)));
            let help =
                if choice.is_some() { "The rectangle's mean in each page." } else { "The pixels under the line." };
            ui.selectable_value(&mut state.measuring.along, choice, name).on_hover_text(help);
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            command_icon(ui, state, &CLEAR, Icon::Trash2, false);
            if profile.is_some() && ui.button("Export CSV").clicked() {
                state.ask_for_path(Wanted::Save(Saved::Profile));
            }
            for (command, is_offered) in [(&SET_SCALE, has_line), (&CROP, has_rectangle)] {
                if is_offered {
                    command_button(ui, state, command);
                }
            }
        });
    });
    if has_rectangle {
        Panel::left("readings").resizable(false).exact_size(280.0).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| readings(ui, state.measuring.readings()));
        });
    }
    if let Some(profile) = profile {
        plot(ui, &profile);
    }
}

fn readings(ui: &mut Ui, readings: Readings) {
    let cells = |(found, deviation): (Summary, f64)| {
        let missing = if found.missing > 0 { format!(" ({} missing)", found.missing) } else { String::new() };
        let [mean, deviation, least, most, sum] = [found.mean(), deviation, found.min, found.max, found.sum].map(exact);
        [mean, deviation, least, most, sum, format!("{}{missing}", found.present)]
    };
    let columns = readings.map(|reading| reading.map(cells).unwrap_or_default());
    Grid::new("readings").striped(true).spacing([12.0, 0.0]).min_row_height(15.0).show(ui, |ui| {
        ["Rectangle", "Before", "After"].into_iter().for_each(|heading| drop(ui.strong(heading)));
        ui.end_row();
        for (row, name) in ["Mean", "Deviation", "Least", "Greatest", "Sum", "Pixels"].into_iter().enumerate() {
            ui.weak(name);
            columns.iter().for_each(|column| drop(ui.label(&column[row])));
            ui.end_row();
        }
    });
}

/// A plot that keeps its view, and has a few labels although it is low.
pub fn low_plot(id: &str) -> Plot<'static> {
    let round_step = |(least, most): (f64, f64)| round_number((most - least) / 2.5);
    Plot::new(id)
        .legend(Legend::default().position(Corner::LeftTop))
        .custom_y_axes(vec![
            AxisHints::new_y().formatter(|mark, _| brief(mark.value)).label_spacing(10.0..=12.0).min_thickness(44.0),
        ])
        .y_grid_spacer(egui_plot::uniform_grid_spacer(move |input| {
            [1.0, 10.0, 100.0].map(|times| times * round_step(input.bounds))
        }))
        .allow_scroll(false)
        .allow_drag(false)
        .allow_zoom(false)
}

fn plot(ui: &mut Ui, Profile { heading, samples, .. }: &Profile) {
    let plot = low_plot("profile").x_axis_label(capitalised(heading));
    plot.show(ui, |plot| {
        for (side, name, colour) in
            [(0, "Before", Color32::from_gray(140)), (1, "After", Color32::from_rgb(50, 150, 240))]
        {
            // Missing pixels leave a gap.
            for run in samples.split(|sample| sample.values[side].is_nan()).filter(|run| !run.is_empty()) {
                let point = |sample: &ProfileSample| [sample.position, sample.values[side]];
                plot.line(Line::new(name, run.iter().map(point).collect::<Vec<_>>()).color(colour));
            }
        }
    });
}
