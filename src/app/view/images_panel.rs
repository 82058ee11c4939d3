//! The open images, and what is known of the one that is shown.

use eframe::egui::{Align, Button, Label, Layout, RichText, ScrollArea, Ui};

use super::widgets::{exact, names_and_values, warning};
use crate::app::opening::{Input, Source};
use crate::app::state::State;

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.add_space(4.0);
    ui.heading("Images");
    let (mut closed, row_height) = (None, ui.spacing().interact_size.y);
    let list = ScrollArea::vertical().id_salt("sources").max_height(ui.available_height() / 3.0);
    list.show_rows(ui, row_height, state.sources.len(), |ui, rows| {
        for source in &state.sources[rows] {
            let is_chosen = state.chosen.as_ref().is_some_and(|(chosen, _)| chosen == source);
            ui.horizontal(|ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    if ui.small_button("×").accessible_name("Close image").on_hover_text("Close").clicked() {
                        closed = Some(source.clone());
                    }
                    let entry = Button::selectable(is_chosen, source.name()).truncate();
                    let entry = ui.with_layout(Layout::top_down_justified(Align::Min), |ui| ui.add(entry)).inner;
                    if entry
                        .on_hover_text(source.file().map_or(source.name(), |file| file.display().to_string()))
                        .clicked()
                        && !is_chosen
                    {
                        state.chosen = Some((source.clone(), 0));
                    }
                });
            });
        }
    });
    closed.into_iter().for_each(|source| state.ask_to_close(source));
    let help = "Makes one image of the open files, in the order of their names, for steps such as align and project.";
    if state.sources.iter().filter_map(Source::file).nth(1).is_some()
        && ui.button("Join as a stack").on_hover_text(help).clicked()
    {
        state.join_files();
    }
    ui.separator();
    if let Some(input) = &state.input {
        ScrollArea::vertical().id_salt("metadata").auto_shrink(false).show(ui, |ui| metadata(ui, input));
    }
}

fn metadata(ui: &mut Ui, input: &Input) {
    let (plane, (least, most)) = (&input.shown.plane, input.shown.range);
    let mut rows = vec![
        ("Format", format!("{}, {}", input.format, plane.sample_type())),
        ("Size", input.size.to_string()),
        (if input.is_overview() { "Overview" } else { "Values" }, format!("{} to {}", exact(least), exact(most))),
    ];
    rows.extend((input.page_count > 1).then(|| ("Pages", input.page_count.to_string())));
    rows.extend(
        (input.shown.missing > 0 && !input.is_overview())
            .then(|| ("Missing", format!("{} pixels", input.shown.missing))),
    );
    rows.extend(input.metadata.calibration.as_ref().map(|calibration| ("Scale", calibration.to_string())));
    rows.extend(
        input.metadata.window.map(|(black, white)| ("Window", format!("{} to {}", exact(black), exact(white)))),
    );
    let metadata = &input.metadata;
    if let Some(calibration) = &metadata.calibration {
        rows.extend(calibration.z.map(|spacing| ("Spacing", format!("{} {}", spacing as f32, calibration.unit))));
    }
    rows.extend(metadata.interval.map(|interval| ("Interval", format!("{} s", interval as f32))));
    let channel = metadata.channels.get(input.position.c).filter(|channel| !channel.name.is_empty());
    rows.extend(channel.map(|channel| ("Channel name", channel.name.chars().take(200).collect())));
    rows.extend(metadata.labels.get(&input.position).map(|label| ("Label", label.chars().take(200).collect())));
    rows.extend(metadata.imagej_properties.iter().take(30).map(|(name, value)| (&**name, value.clone())));
    names_and_values(ui, "metadata", rows);
    if input.is_overview() {
        ui.label(
            "This page is too large to load. Zoom in to see its own pixels and the result. Saving computes all of it.",
        );
    }
    input.notices.iter().for_each(|notice| drop(warning(ui, notice.to_string())));
    lines(ui, "History", input.metadata.history.iter().map(String::as_str));
    lines(
        ui,
        "FITS header",
        input.metadata.fits.iter().flat_map(|fits| fits.primary_cards.iter().chain(&fits.cards)).map(String::as_str),
    );
    lines(ui, "Description", metadata.description.lines());
}

fn lines<'a>(ui: &mut Ui, heading: &str, lines: impl Iterator<Item = &'a str>) {
    const MOST_LINES: usize = 2000;
    let mut lines = lines.take(MOST_LINES).peekable();
    if lines.peek().is_some() {
        let squeezed = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
        ui.collapsing(heading, |ui| {
            ui.add(Label::new(RichText::new(lines.map(squeezed).collect::<String>()).size(11.5)).wrap())
        });
    }
}
