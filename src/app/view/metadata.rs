//! What is known of the image that is shown, with a search.

use eframe::egui::{CollapsingHeader, Label, RichText, ScrollArea, TextEdit, Ui};

use super::widgets::{capitalised, exact, names_and_values, warning};
use crate::app::input::Input;
use crate::app::state::State;
use crate::figure::{brief, channel_name, shortened};
use crate::picture::Calibration;

const MOST_LINES: usize = 2000;
const MOST_LETTERS: usize = 200;
const MOST_PROPERTIES: usize = 30;
/// These only tell ImageJ how to arrange its own window.
const IMAGEJ_SETTINGS: [&str; 5] = ["loop", "mode", "hyperstack", "fps", "8bitcolor"];

pub fn show(ui: &mut Ui, state: &State, query: &mut String) {
    let Some(input) = &state.input else { return };
    let search = TextEdit::singleline(query).hint_text("Search the metadata").desired_width(f32::INFINITY);
    ui.add(search).accessible_name("Search the metadata");
    let query = query.trim().to_lowercase();
    let matches = |text: &str| query.is_empty() || text.to_lowercase().contains(&query);
    ScrollArea::vertical().id_salt("metadata").auto_shrink(false).show(ui, |ui| {
        let mut rows = rows(input);
        rows.retain(|(name, value)| matches(name) || matches(value));
        let mut has_found = !rows.is_empty();
        names_and_values(ui, "metadata", rows);
        for notice in input.notices.iter().map(ToString::to_string).filter(|notice| matches(notice)) {
            warning(ui, notice);
        }
        let metadata = &input.info().metadata;
        let cards = metadata.fits.iter().flat_map(|fits| fits.primary_cards.iter().chain(&fits.cards));
        let texts: [(&str, Box<dyn Iterator<Item = &str>>); 3] = [
            ("History", Box::new(metadata.history.iter().map(String::as_str))),
            ("FITS header", Box::new(cards.map(String::as_str))),
            ("Description", Box::new(metadata.description.lines())),
        ];
        for (heading, lines) in texts {
            let mut lines = lines.filter(|line| !line.trim().is_empty() && matches(line)).take(MOST_LINES).peekable();
            if lines.peek().is_some() {
                has_found = true;
                CollapsingHeader::new(heading).open((!query.is_empty()).then_some(true)).show_unindented(ui, |ui| {
                    let text = lines.map(tidied).collect::<Vec<_>>().join("\n");
                    ui.add(Label::new(RichText::new(text).small()).wrap());
                });
            }
        }
        if !has_found {
            ui.weak("Nothing matches that.");
        }
    });
}

fn rows(input: &Input) -> Vec<(String, String)> {
    let info = input.info();
    let metadata = &info.metadata;
    let mut rows = Vec::new();
    let mut add = |name: &str, value: Option<String>| {
        rows.extend(value.map(|value| (capitalised(&shortened(name, 16)), shortened(&value, MOST_LETTERS))));
    };
    add("Format", Some(format!("{}, {}", input.picture.format.name, info.sample_type)));
    add("Size", Some(input.size().to_string()));
    for axis in info.page_axes() {
        add(&format!("{}s", info.noun_of(axis)), Some(info.extent.along(axis).to_string()));
    }
    let (least, most) = input.summary.range();
    let part = if info.extent.page_count() > 1 { "This page" } else { "Values" };
    add(if input.is_overview() { "Overview" } else { part }, Some(format!("{} to {}", exact(least), exact(most))));
    let missing = input.summary.missing;
    add("Missing", (missing > 0 && !input.is_overview()).then(|| format!("{missing} pixels")));

    let pixel = metadata.calibration.as_ref();
    add("Pixel", pixel.map(pixel_size));
    add("Spacing", pixel.and_then(|pixel| Some(format!("{} {}", brief(pixel.z?), pixel.unit))));
    add("Interval", metadata.interval.map(|interval| format!("{} s", brief(interval))));
    let channel = input.position.c;
    add("Channel", channel_name(info, channel).map(String::from));
    add("Emission", metadata.channels.get(channel).and_then(|it| Some(format!("{} nm", brief(it.wavelength?)))));
    add("NA", metadata.optics.aperture.map(brief));
    add("Immersion", metadata.optics.index.map(brief));
    add(
        "Stored range",
        metadata.window_of(channel).map(|(black, white)| format!("{} to {}", brief(black), brief(white))),
    );
    add("Label", metadata.labels.get(&input.position).cloned());
    let properties = metadata.imagej_properties.iter().filter(|(name, _)| !IMAGEJ_SETTINGS.contains(&name.as_str()));
    for (name, value) in
        properties.map(|(name, value)| (name, value)).chain(&metadata.provenance.texts).take(MOST_PROPERTIES)
    {
        add(name, Some(tidied(value)));
    }
    rows
}

fn pixel_size(pixel: &Calibration) -> String {
    let (sides, unit) = match &*pixel.unit {
        "inch" => ([1.0 / pixel.x, 1.0 / pixel.y], "dpi"),
        "deg" => ([3600.0 * pixel.x, 3600.0 * pixel.y], "arcsec"),
        unit => ([pixel.x, pixel.y], unit),
    };
    match sides.map(brief) {
        [x, y] if x == y => format!("{x} {unit}"),
        [x, y] => format!("{x} x {y} {unit}"),
    }
}

/// With single spaces, and without the tail that binary fractions leave, as in 0.39999999999999974.
fn tidied(line: &str) -> String {
    let without_tail = |word: &str| {
        let (name, number) = word.split_at(word.find('=').map_or(0, |sign| sign + 1));
        let rounded = number.parse::<f64>().ok().and_then(|number| format!("{number:.11e}").parse::<f64>().ok());
        let has_tail = number.contains('.') && (number.contains("00000") || number.contains("99999"));
        match rounded.map(|rounded| rounded.to_string()) {
            Some(short) if has_tail && short.len() + 4 < number.len() => format!("{name}{short}"),
            _ => word.into(),
        }
    };
    line.split_whitespace().map(without_tail).collect::<Vec<String>>().join(" ")
}
