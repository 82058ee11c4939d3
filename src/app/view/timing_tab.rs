//! Each device's times as bars and as numbers, with its error.

use std::time::Duration;

use eframe::egui::{Button, Color32, Grid, Rect, ScrollArea, Sense, Ui, vec2};

use super::tuning;
use super::widgets::{command_button, warning};
use crate::app::commands::COMPARE;
use crate::app::dialog::Wanted;
use crate::app::saving::Saved;
use crate::app::state::State;
use crate::devices::{DeviceChoice, Kind};
use crate::engine::DeviceReport;
use crate::figure::brief;

const BAR_WIDTH: f32 = 170.0;
/// A device this much slower than the fastest fills its bar, so that it does not hide the others' parts.
const WIDEST_RATIO: u32 = 8;
const TRANSFERS: &str = "transfers";
const REST: &str = "checks and the rest";

pub fn show(ui: &mut Ui, state: &mut State) {
    let listing = state.catalog.listing();
    let reports: Vec<DeviceReport> = listing
        .devices
        .iter()
        .filter_map(|device| Some(state.device_entries.get(&device.id)?.report.clone()))
        .collect();
    if reports.is_empty() {
        ui.weak("Each device's times appear here once it has run.");
        return;
    }
    let current: Vec<String> = state.current_reports().iter().map(|report| report.device.id.clone()).collect();
    let timed = || reports.iter().filter(|report| current.contains(&report.device.id) && report.failure.is_none());
    let fastest = timed().min_by_key(|report| report.timing.total);
    let longest =
        timed().map(|report| report.timing.total).max().min(fastest.map(|report| report.timing.total * WIDEST_RATIO));
    let recipe = state.request().map_or(state.recipe(), |request| request.recipe);
    let names: Vec<&str> = recipe.steps.iter().map(|step| step.name()).chain([TRANSFERS, REST]).collect();

    ui.horizontal_wrapped(|ui| {
        command_button(ui, state, &COMPARE);
        let faster = fastest.filter(|_| timed().count() > 1);
        if ui.add_enabled(faster.is_some(), Button::new("Use the fastest")).clicked() {
            faster.into_iter().for_each(|report| state.device = DeviceChoice::Named(report.device.id.clone()));
        }
        if ui.add_enabled(!current.is_empty(), Button::new("Export CSV")).clicked() {
            state.ask_for_path(Wanted::Save(Saved::Timings));
        }
        if state.recipe().has_kernel() {
            tuning::button(ui, state);
        }
        for (index, name) in names.iter().enumerate() {
            let (swatch, _) = ui.allocate_exact_size(vec2(14.0, 10.0), Sense::hover());
            ui.painter().rect_filled(swatch.with_min_x(swatch.left() + 4.0), 1.0, colour(index, name));
            ui.weak(*name);
        }
    });
    ScrollArea::both().auto_shrink(false).show(ui, |ui| {
        Grid::new("timing").striped(true).spacing([12.0, 3.0]).show(ui, |ui| {
            ["Ran on", ""]
                .into_iter()
                .chain(DeviceReport::COLUMNS)
                .chain(["Status"])
                .for_each(|heading| drop(ui.strong(heading)));
            ui.end_row();
            for report in &reports {
                let is_current = current.contains(&report.device.id);
                row(ui, state, report, longest.filter(|_| is_current), is_current, &names);
            }
        });
        for report in timed() {
            report.warnings().for_each(|text| drop(warning(ui, format!("{}: {text}", report.device.name()))));
        }
        tuning::tables(ui, state);
    });
}

fn row(
    ui: &mut Ui,
    state: &mut State,
    report: &DeviceReport,
    longest: Option<Duration>,
    is_current: bool,
    names: &[&str],
) {
    let colour = match &report.failure {
        _ if !is_current => ui.visuals().weak_text_color(),
        Some(_) => ui.visuals().warn_fg_color,
        None => ui.visuals().text_color(),
    };
    ui.colored_label(colour, report.device.name()).on_hover_text(&report.device.id);
    bar(ui, report, longest.filter(|_| report.failure.is_none()), names);
    report.cells().into_iter().for_each(|cell| drop(ui.colored_label(colour, cell)));
    ui.horizontal(|ui| {
        let status = ui.colored_label(
            colour,
            if is_current { report.status() } else { format!("{}, other work", report.status()) },
        );
        if let Some(explanation) = report.explanation() {
            status.on_hover_text(explanation);
        } else if is_current && report.device.kind != Kind::Builtin {
            let help = "Shows this device's result less the reference's, or for your own kernel, less the CPU's.";
            if ui.add_enabled(state.tasks.is_empty(), Button::new("Difference").small()).on_hover_text(help).clicked() {
                state.show_difference(report.device.clone());
            }
            report.differing_pixels.map(|count| ui.label(format!("{count} pixels differ")));
        }
    });
    ui.end_row();
}

fn bar(ui: &mut Ui, report: &DeviceReport, longest: Option<Duration>, names: &[&str]) {
    let (area, response) = ui.allocate_exact_size(vec2(BAR_WIDTH, 12.0), Sense::hover());
    let (Some(longest), timing) = (longest, report.timing) else { return };
    let mut times = report.step_times.clone();
    times.resize(names.len() - 2, Duration::ZERO);
    times.push(timing.upload + timing.download);
    times.push(timing.total.saturating_sub(times.iter().sum()));
    let per_second = BAR_WIDTH / longest.max(times.iter().sum()).as_secs_f32();
    let (mut left, mut lines) = (area.left(), Vec::new());
    for (index, (time, name)) in times.iter().zip(names).enumerate() {
        let right = left + per_second * time.as_secs_f32();
        ui.painter().rect_filled(Rect::from_x_y_ranges(left..=right, area.y_range()), 0.0, colour(index, name));
        lines.push(format!("{name}: {} ms", brief(time.as_secs_f64() * 1e3)));
        left = right;
    }
    if timing.total > longest {
        // A gap marks a bar that is cut short.
        ui.painter().vline(area.right() - 14.0, area.y_range(), (4.0, ui.visuals().window_fill));
    }
    response.on_hover_text(lines.join("\n"));
}

fn colour(index: usize, name: &str) -> Color32 {
    let colorous::Color { r, g, b } = colorous::TABLEAU10[index % 9];
    match name {
        TRANSFERS => Color32::from_gray(105),
        REST => Color32::from_gray(170),
        _ => Color32::from_rgb(r, g, b),
    }
}
