//! What kind of figure to make of the canvas, and what to write on it.

use eframe::egui::{Checkbox, DragValue, Grid, Ui};

use super::widgets::{capitalised, form_choice, small_print};
use crate::app::paging::View;
use crate::app::state::State;
use crate::figure::{Arrangement, Figure, channel_name};
use crate::picture::{Axis, Info};

pub fn show(ui: &mut Ui, state: &mut State) {
    // The page must stand still, or the figure would be of whichever came next.
    state.playback = None;
    let Some(result) = &state.preview.result else { return };
    let info = &result.outline.info;
    let figure = &mut state.figure;
    let axes = info.page_axes();
    figure.along = figure.along.filter(|axis| axes.contains(axis));
    Grid::new("figure").num_columns(2).min_col_width(110.0).spacing([10.0, 8.0]).show(ui, |ui| {
        if axes.is_empty() {
            figure.arrangement = Arrangement::Page;
        } else {
            arrangement(ui, figure, info, &axes);
        }
        labels(ui, figure, info);
        if !info.sample_type.is_integer() {
            let label = ui.label("Missing pixels");
            ui.color_edit_button_srgb(&mut figure.missing).labelled_by(label.id);
            ui.end_row();
        }
        let label = ui.label("Width of a page");
        ui.horizontal(|ui| {
            let mut is_auto = figure.width.is_none();
            let help = "The result's own. A small one with labels is enlarged, and a large movie or montage reduced.";
            ui.checkbox(&mut is_auto, "Auto").on_hover_text(help);
            figure.width = (!is_auto).then(|| figure.width.unwrap_or(info.extent.page_size().width));
            if let Some(width) = &mut figure.width {
                ui.add(DragValue::new(width).range(1..=Figure::MOST_WIDTH).suffix(" px")).labelled_by(label.id);
            }
        });
        ui.end_row();
    });
    ui.add_space(4.0);
    let formats =
        if figure.arrangement == Arrangement::Movie { "GIF or animated PNG" } else { "PNG, TIFF, JPEG or GIF" };
    small_print(ui, format!("It is a {formats} with the 8-bit colours that you see. Save data keeps the values."));
    if state.view == View::Planes {
        small_print(ui, "It has the XY plane. For one of the others, add the step Reslice.");
    }
}

fn arrangement(ui: &mut Ui, figure: &mut Figure, info: &Info, axes: &[Axis]) {
    ui.label("Make");
    ui.horizontal(|ui| {
        for (arrangement, name) in
            [(Arrangement::Page, "This page"), (Arrangement::Montage, "A montage"), (Arrangement::Movie, "A movie")]
        {
            ui.radio_value(&mut figure.arrangement, arrangement, name);
        }
    });
    ui.end_row();
    if let Some(mut axis) = figure.axis_in(info).filter(|_| axes.len() > 1) {
        let name = |&axis: &Axis| capitalised(&format!("{}s ({})", info.noun_of(axis), info.extent.along(axis)));
        let names: Vec<String> = axes.iter().map(name).collect();
        let choices: Vec<(Axis, &str)> = axes.iter().copied().zip(names.iter().map(String::as_str)).collect();
        form_choice(ui, "Through the", &mut axis, &choices);
        figure.along = Some(axis);
    }
    if figure.arrangement == Arrangement::Movie {
        let label = ui.label("Speed");
        let speed = DragValue::new(&mut figure.frames_per_second).range(Figure::FRAME_RATES).speed(0.1);
        ui.add(speed.max_decimals(1).suffix(" frames a second")).labelled_by(label.id);
        ui.end_row();
    }
}

fn labels(ui: &mut Ui, figure: &mut Figure, info: &Info) {
    let through = figure.axis_in(info).filter(|&axis| axis != Axis::C);
    let stamped = through.or((info.extent.along(Axis::T) > 1).then_some(Axis::T));
    let is_time = stamped.is_some_and(|axis| axis == Axis::T || info.has_unnamed_axis());
    let channels = info.extent.along(Axis::C);
    ui.label("Labels");
    ui.horizontal(|ui| {
        if info.metadata.calibration.as_ref().is_some_and(|pixel| pixel.unit != "inch") {
            ui.checkbox(&mut figure.has_scale_bar, "Scale bar");
        } else {
            let help = "The pixel size is not known. Add the step Set the scale, or draw a line of known length.";
            ui.add_enabled(false, Checkbox::new(&mut false, "Scale bar")).on_disabled_hover_text(help);
        }
        if stamped.is_some() {
            ui.checkbox(&mut figure.has_stamp, if is_time { "Time stamp" } else { "Depth" });
        }
        if channels > 1 && (0..channels).any(|channel| channel_name(info, channel).is_some()) {
            ui.checkbox(&mut figure.has_names, "Channels' names");
        }
    });
    ui.end_row();

    if is_time && figure.has_stamp && info.metadata.interval.is_none() {
        let label = ui.label("Between frames");
        let mut seconds = figure.interval.unwrap_or(0.0);
        let text = |seconds: f64, _| if seconds > 0.0 { format!("{seconds} s") } else { "not known".into() };
        let field = DragValue::new(&mut seconds).range(0.0..=1e7).speed(0.1).custom_formatter(text);
        let field = ui.add(field.custom_parser(|text| text.trim().trim_end_matches('s').trim().parse().ok()));
        field.labelled_by(label.id).on_hover_text("In seconds. Without it, the stamp counts frames.");
        figure.interval = Some(seconds).filter(|seconds| *seconds > 0.0);
        ui.end_row();
    }
}
