//! The list of steps, in groups by purpose, and searched by name and by what they do.

use eframe::egui::{Button, Key, Label, Modifiers, RichText, ScrollArea, TextEdit, Ui};

use super::widgets::small_print;
use crate::steps::{Declaration, Purpose, STEPS};

/// Words that people look for, each with the steps that they mean, the likeliest first.
const SOUGHT_WORDS: [(&str, &str); 12] = [
    ("denoise noise clean grain", "denoise nl-means bilateral median gaussian"),
    ("deblur restore deconvolution psf", "deconvolve unsharp"),
    ("upscale enlarge zoom magnify", "super-resolve resize scale-up2 drizzle"),
    ("blur smooth", "gaussian box bilateral"),
    ("despeckle", "median remove-outliers"),
    ("hot cosmic", "remove-outliers median"),
    ("sharpen enhance", "unsharp deconvolve"),
    ("contrast brightness gamma equalise equalize", "levels clahe"),
    ("rolling top-hat", "subtract-background"),
    ("register stabilise stabilize drift", "align"),
    ("mip maximum combine average stack", "project drizzle"),
    ("mirror", "flip"),
];

fn heading(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Noise => "Remove noise",
        Purpose::Detail => "Sharpen and find detail",
        Purpose::Size => "Enlarge or shrink",
        Purpose::Brightness => "Background and contrast",
        Purpose::Stacks => "Stacks",
        Purpose::Geometry => "Geometry",
        Purpose::Shapes => "Masks and shapes",
        Purpose::Custom => "Custom",
    }
}

/// The step's place among those that a sought word means, if one begins with this text.
fn likelihood(step: &Declaration, text: &str) -> Option<usize> {
    let meant = SOUGHT_WORDS.iter().filter(|(words, _)| words.split(' ').any(|word| word.starts_with(text)));
    meant.filter_map(|(_, steps)| steps.split(' ').position(|name| name == step.name)).min()
}

fn matching(query: &str) -> Vec<&'static Declaration> {
    let mut found = STEPS.to_vec();
    if query.is_empty() {
        found.sort_by_key(|step| (step.purpose, likelihood(step, "").unwrap_or(usize::MAX), step.name));
        return found;
    }
    found.retain(|step| {
        let text = format!("{} {} {}", step.name, step.title, step.help).to_lowercase();
        query.split_whitespace().all(|word| text.contains(word) || likelihood(step, word).is_some())
    });
    found.sort_by_key(|step| {
        let likelihood = likelihood(step, query).unwrap_or(usize::MAX);
        (step.name != query, !step.name.starts_with(query), likelihood, !step.title.to_lowercase().contains(query))
    });
    found
}

/// Returns the step that was picked.
pub fn show(ui: &mut Ui, query: &mut String, chosen: &mut usize) -> Option<&'static Declaration> {
    let [up, down, enter] = [Key::ArrowUp, Key::ArrowDown, Key::Enter]
        .map(|key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)));
    let field = TextEdit::singleline(query).hint_text("Type a name, or what you want to do");
    let field = ui.add(field.desired_width(f32::INFINITY)).accessible_name("Search");
    field.request_focus();
    let query = query.trim().to_lowercase();
    let found = matching(&query);
    *chosen = match field.changed() {
        true => 0,
        false => (*chosen + usize::from(down)).saturating_sub(up.into()).min(found.len().saturating_sub(1)),
    };
    let mut picked = found.get(*chosen).copied().filter(|_| enter);
    ScrollArea::vertical().auto_shrink(false).max_height(340.0).min_scrolled_height(340.0).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        for (index, &step) in found.iter().enumerate() {
            if query.is_empty() && (index == 0 || found[index - 1].purpose != step.purpose) {
                ui.add_space(6.0);
                small_print(ui, heading(step.purpose).to_uppercase());
            }
            ui.horizontal(|ui| {
                let button = Button::selectable(index == *chosen, step.title).right_text("");
                let button = ui.add(button.min_size([180.0, 0.0].into())).accessible_name(step.title);
                if index == *chosen && (up || down || field.changed()) {
                    button.scroll_to_me(None);
                }
                picked = picked.or(button.clicked().then_some(step));
                ui.add(Label::new(RichText::new(step.help).weak()).truncate());
            });
        }
        if found.is_empty() {
            ui.weak("No step matches that.");
        }
    });
    picked
}
