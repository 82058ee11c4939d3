//! A header as the text of its cards, so that those which are not changed stay exactly as they were.

use fitsio_pure::header::{Card, parse_card};
use fitsio_pure::value::Value;

pub const CARD_BYTES: usize = 80;

#[derive(Clone, Default)]
pub struct Cards(pub Vec<String>);

pub fn keyword(card: &str) -> &str {
    card[..8].trim_end()
}

pub fn parse(card: &str) -> Option<Card> {
    parse_card(card.as_bytes().first_chunk()?).ok()
}

/// Whether the keyword is the stem and then only digits, as `NAXIS2` is for "NAXIS".
pub fn is_numbered(keyword: &str, stem: &str) -> bool {
    keyword.strip_prefix(stem).is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Between its quotes, a card has room for this much text.
const MOST_TEXT_BYTES: usize = 68;

/// A header holds only printable ASCII.
pub fn card(text: impl IntoIterator<Item = char>) -> String {
    let printable = |letter: char| match letter {
        ' '..='~' => letter,
        '\0'..' ' => ' ',
        _ => '?',
    };
    text.into_iter().map(printable).chain(std::iter::repeat(' ')).take(CARD_BYTES).collect()
}

/// Other letters are written as their code points, so that none is lost.
fn escape(text: &str) -> String {
    let escaped =
        |letter: char| if letter.is_ascii() { letter.to_string() } else { letter.escape_unicode().to_string() };
    text.chars().map(escaped).collect()
}

/// Whether one card has room for it.
pub fn holds_text(text: &str) -> bool {
    escape(text).replace('\'', "''").len() <= MOST_TEXT_BYTES
}

impl Cards {
    fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|card| keyword(card) == key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        match parse(&self.0[self.position(key)?])?.value? {
            Value::Integer(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    pub fn text(&self, key: &str) -> Option<String> {
        if let Value::String(text) = parse(&self.0[self.position(key)?])?.value? {
            Some(text.trim().into())
        } else {
            None
        }
    }

    /// Keeps the place and the comment of a card that is there already. `value` is in the header's own notation.
    pub fn set(&mut self, key: &str, value: impl std::fmt::Display) {
        let (value, position) = (value.to_string(), self.position(key));
        let comment = position.and_then(|position| parse(&self.0[position])?.comment);
        let comment = comment.map_or(String::new(), |comment| format!(" / {}", comment.trim()));
        let value = if value.starts_with('\'') { format!("{value:<20}") } else { format!("{value:>20}") };
        let new = card(format!("{key:<8}= {value}{comment}").chars());
        match position {
            Some(position) => self.0[position] = new,
            None => self.0.push(new),
        }
    }

    pub fn set_number(&mut self, key: &str, number: f64) {
        if self.number(key) != Some(number) {
            self.set(key, format!("{number:?}").to_uppercase());
        }
    }

    /// Text that is too long for one card is cut short.
    pub fn set_text(&mut self, key: &str, text: &str) {
        let mut text: String = text.chars().take(MOST_TEXT_BYTES).collect();
        while !holds_text(&text) {
            text.pop();
        }
        self.set(key, format!("'{:<8}'", escape(&text).replace('\'', "''")));
    }

    pub fn add_history(&mut self, lines: &[String]) {
        for line in lines {
            let letters: Vec<char> = escape(line).chars().collect();
            for part in letters.chunks(CARD_BYTES - 8) {
                self.0.push(card("HISTORY ".chars().chain(part.iter().copied())));
            }
        }
    }

    /// Each card for which `new_key` has an answer gets that keyword.
    pub fn rename(&mut self, new_key: impl Fn(&str) -> Option<String>) {
        for card in &mut self.0 {
            if let Some(key) = new_key(keyword(card)).filter(|key| key.len() <= 8) {
                card.replace_range(..8, &format!("{key:<8}"));
            }
        }
    }

    /// Returns whether any card was removed.
    pub fn remove(&mut self, unwanted: impl Fn(&str) -> bool) -> bool {
        let count = self.0.len();
        self.0.retain(|card| !unwanted(keyword(card)));
        self.0.len() < count
    }
}
