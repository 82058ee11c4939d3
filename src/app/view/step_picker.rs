//! The list of steps, searched by name and by what they do.

use eframe::egui::{Button, Key, Label, Modifiers, RichText, ScrollArea, TextEdit, Ui};

use crate::steps::{Declaration, STEPS};

/// Words that people look for, and that a step's help does not use.
const OTHER_WORDS: [(&str, &str); 7] = [
    ("upscale enlarge zoom", "scale-up2 resize super-resolve"),
    ("denoise smooth", "gaussian median bilateral nl-means denoise"),
    ("despeckle hot pixels cosmic rays", "median remove-outliers"),
    ("sharpen enhance edges", "unsharp deconvolve"),
    ("contrast brightness gamma equalise equalize", "clahe levels"),
    ("rolling ball top-hat", "subtract-background"),
    ("mirror", "flip"),
];

fn matching(query: &str) -> Vec<&'static Declaration> {
    let query = query.trim().to_lowercase();
    let is_found = |step: &&Declaration| {
        let others = OTHER_WORDS.iter().filter(|(_, steps)| steps.split(' ').any(|name| name == step.name));
        let text = others
            .fold(format!("{} {}", step.name, step.help), |text, (words, _)| format!("{text} {words}"))
            .to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    };
    let mut found: Vec<_> = STEPS.iter().copied().filter(is_found).collect();
    found.sort_by_key(|step| (step.name != query, !step.name.starts_with(&query), !step.name.contains(&query)));
    found
}

/// Returns the step that was picked.
pub fn show(ui: &mut Ui, query: &mut String, chosen: &mut usize) -> Option<&'static Declaration> {
    let [up, down, enter] = [Key::ArrowUp, Key::ArrowDown, Key::Enter]
        .map(|key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)));
    let field = ui
        .add(TextEdit::singleline(query).hint_text("Type a name, or what you want to do").desired_width(f32::INFINITY));
    field.request_focus();
    let (found, has_changed) = (matching(query), field.accessible_name("Search").changed());
    *chosen = if has_changed {
        0
    } else {
        (*chosen + usize::from(down)).saturating_sub(up.into()).min(found.len().saturating_sub(1))
    };
    let mut picked = found.get(*chosen).copied().filter(|_| enter);
    ScrollArea::vertical().auto_shrink(false).max_height(330.0).min_scrolled_height(330.0).show(ui, |ui| {
        for (index, &step) in found.iter().enumerate() {
            ui.horizontal(|ui| {
                let button =
                    Button::selectable(index == *chosen, step.name).right_text("").min_size([140.0, 0.0].into());
                let button = ui.add(button).accessible_name(step.name);
                if index == *chosen && (up || down || has_changed) {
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
