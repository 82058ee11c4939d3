//! The values along the line, and the statistics of the rectangle.

use eframe::egui::{Color32, Grid, Panel, ScrollArea, Ui};
use egui_plot::{AxisHints, Corner, Legend, Line, Plot};

use super::widgets::{brief, command_button, exact, round_number};
use crate::app::commands::CLEAR;
use crate::app::dialog::Wanted;
use crate::app::measuring::{Profile, ProfileSample, Readings};
use crate::app::saving::Saved;
use crate::app::state::State;
use crate::picture::Summary;

pub fn show(ui: &mut Ui, state: &mut State) {
    state.update_readings();
    let profile = state.profile();
    if profile.is_none() && state.measuring.rectangle.is_none() {
        ui.weak("Choose Line or Rectangle above the image, and drag on it.");
        return;
    }
    Panel::left("readings").resizable(false).exact_size(270.0).show(ui, |ui| {
        ui.horizontal(|ui| {
            if profile.is_some() && ui.button("Export CSV").clicked() {
                state.ask_for_path(Wanted::Save(Saved::Profile));
            }
            command_button(ui, state, &CLEAR);
        });
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            if state.measuring.rectangle.is_some() {
                readings(ui, state.measuring.readings);
            }
        });
    });
    profile.into_iter().for_each(|profile| plot(ui, &profile));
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
        .custom_y_axes(vec![AxisHints::new_y().label_spacing(10.0..=12.0).min_thickness(44.0)])
        .y_grid_spacer(egui_plot::uniform_grid_spacer(move |input| {
            [1.0, 10.0, 100.0].map(|times| times * round_step(input.bounds))
        }))
        .allow_scroll(false)
        .allow_drag(false)
        .allow_zoom(false)
}

fn plot(ui: &mut Ui, Profile { unit, samples }: &Profile) {
    let length = brief(samples.last().map_or(0.0, |last| last.distance));
    let plot = low_plot("profile").x_axis_label(format!("{length} {unit} in all"));
    plot.show(ui, |plot| {
        for (side, name, colour) in
            [(0, "Before", Color32::from_gray(140)), (1, "After", Color32::from_rgb(50, 150, 240))]
        {
            // Missing pixels leave a gap.
            for run in samples.split(|sample| sample.values[side].is_nan()).filter(|run| !run.is_empty()) {
                let point = |sample: &ProfileSample| [sample.distance, sample.values[side]];
                plot.line(Line::new(name, run.iter().map(point).collect::<Vec<_>>()).color(colour));
            }
        }
    });
}
