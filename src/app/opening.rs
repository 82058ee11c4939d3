//! From dropped or chosen paths to the page on the canvas.

use std::path::PathBuf;
use std::sync::Arc;

use super::dialog::{Dialog, Loss};
use super::frame::Camera;
use super::input::{Choice, Input, channels_beside};
use super::paging::View;
use super::source::{Source, Stack};
use super::state::{Message, State};
use crate::error::Result;
use crate::formats::FileNotice;
use crate::picture::Axis;
use crate::steps::Recipe;
use crate::user_kernel::UserKernel;

const MOST_RECENT: usize = 10;

impl State {
    /// Images, folders of them, a recipe or kernels.
    pub fn open(&mut self, paths: Vec<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        self.message = None;
        self.background.spawn(move |outbox| {
            let paths = paths.into_iter().map(|path| std::path::absolute(&path).unwrap_or(path));
            let is_recipe = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
            let (recipes, others): (Vec<_>, Vec<_>) = paths.partition(is_recipe);
            let (kernels, others): (Vec<_>, Vec<_>) =
                others.into_iter().partition(|path| UserKernel::is_kernel_file(path));
            let recipe = recipes.last().map(|path| Recipe::load(path));
            let found: Vec<Result<Vec<Source>>> = others.into_iter().map(Source::all_at).collect();
            outbox.send(move |state| {
                let loaded = recipe.map_or(Ok(()), |recipe| recipe.map(|recipe| state.use_recipe(recipe)));
                state.show_if_error(loaded);
                for kernel in kernels {
                    state.open_kernel(kernel);
                }
                state.add_sources(found.iter().flatten().flatten().cloned().collect());
                for sources in found {
                    state.show_if_error(sources.map(drop));
                }
            });
        });
    }

    /// Shows the first of them, read anew if it was open already.
    pub fn add_sources(&mut self, mut sources: Vec<Source>) {
        let Some(first) = sources.first() else { return };
        self.input.take_if(|input| input.source == *first);
        self.chosen = Some(Choice::of(first.clone()));
        self.layout.are_images_open |= sources.len() > 1;
        sources.retain(|source| !self.sources.contains(source));
        self.sources.extend(sources);
    }

    pub fn ask_to_join(&mut self) {
        let is_single = |source: &&Source| matches!(source, Source::File(_));
        let files = self.sources.iter().filter(is_single).flat_map(Source::files);
        self.ask(Dialog::Join(files.map(|file| (file.clone(), true)).collect()));
    }

    /// The stack takes the files' place in the list, once they are known to fit together.
    pub fn join(&mut self, files: Vec<PathBuf>) {
        let stack = Source::Stack(Arc::new(Stack { files, is_whole_folder: false }));
        self.background.compute(
            move |_| stack.open().and(Ok(stack)),
            |state, stack| match stack {
                Ok(stack) => {
                    state.sources.retain(|open| !matches!(open, Source::File(file) if stack.files().contains(file)));
                    state.add_sources(vec![stack]);
                }
                Err(error) => state.show_if_error(Err(error)),
            },
        );
    }

    pub fn split(&mut self, stack: &Source) {
        self.close(stack);
        self.add_sources(stack.files().iter().cloned().map(Source::File).collect());
    }

    pub fn ask_to_close(&mut self, source: Source) {
        match source.is_unsaved() {
            true => self.ask(Dialog::Lose(Loss::Close(source.clone()), vec![source.why_unsaved()])),
            false => self.close(&source),
        }
    }

    pub fn close(&mut self, source: &Source) {
        self.sources.retain(|open| open != source);
        self.input.take_if(|input| input.source == *source);
        if self.chosen.as_ref().is_some_and(|chosen| chosen.source == *source) {
            let still_shown = self.input.as_ref().map(Input::choice);
            self.chosen = still_shown.or(self.sources.first().cloned().map(Choice::of));
        }
    }

    pub fn shows_chosen_page(&self) -> bool {
        self.input.as_ref().is_some_and(|input| {
            let channels = channels_beside(input.info(), input.position.c, self.display.wants_overlay);
            Some(input.choice()) == self.chosen && input.channels == channels
        })
    }

    /// One page loads at a time, so a dragged slider skips the pages that it has passed.
    pub fn load_chosen_page(&mut self) {
        let Some(choice) = self.chosen.clone().filter(|_| !self.is_loading && !self.shows_chosen_page()) else {
            return;
        };
        let earlier = self.input.clone();
        let wants_overlay = self.display.wants_overlay;
        let asked = choice.clone();
        self.is_loading = true;
        self.background.compute(
            move |_| Input::load(choice, wants_overlay, earlier),
            move |state, loaded| state.receive_page(&asked, loaded),
        );
    }

    fn receive_page(&mut self, asked: &Choice, loaded: Result<Input>) {
        self.is_loading = false;
        if !self.sources.contains(&asked.source) {
            return;
        }
        let earlier = self.input.as_ref().filter(|earlier| earlier.source == asked.source);
        let input = match (loaded, earlier) {
            (Ok(input), _) => input,
            (Err(error), Some(earlier)) => {
                self.chosen = Some(earlier.choice());
                self.display.wants_overlay = earlier.channels.len() > 1 || earlier.info().extent.along(Axis::C) == 1;
                self.playback = None;
                return self.show_if_error(Err(error));
            }
            (Err(error), None) => {
                self.close(&asked.source);
                return self.show_if_error(Err(error));
            }
        };
        if earlier.is_none_or(|earlier| earlier.image != input.image) {
            self.begin_image(&input);
        }
        if self.chosen.as_ref() == Some(asked) {
            self.chosen = Some(input.choice());
        }
        self.display.note_input(&input);
        self.input = Some(input);
    }

    fn begin_image(&mut self, input: &Input) {
        self.preview.forget_results();
        self.camera = Camera::default();
        self.measuring.clear_for_new_image();
        self.display.begin_image(input.info());
        self.playback = None;
        self.result_slice = None;
        self.figure.interval = None;
        if !self.view.suits(input) {
            self.view = View::Page;
        }
        self.layout.are_images_open |= input.picture.images().len() > 1;
        // That a stack has one header matters only when it is saved.
        let notices = input.notices.iter().filter(|notice| !matches!(notice, FileNotice::OnlyFirstHeader { .. }));
        let notes: Vec<String> = notices.map(ToString::to_string).collect();
        if !notes.is_empty() && self.message.is_none() {
            self.message = Some(Message::Notes(notes));
        }
        if let Some(path) = input.source.path() {
            self.recent.retain(|known| known != path);
            self.recent.insert(0, path.into());
            self.recent.truncate(MOST_RECENT);
        }
    }
}
