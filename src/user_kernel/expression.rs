//! Whole-number expressions of C, as `#if` and `@local` have them.

/// Binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 7] =
    [&["||"], &["&&"], &["==", "!="], &["<", ">", "<=", ">="], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];
/// This bounds the depth of the recursion.
const MOST_WORDS: usize = 256;

/// The value of the expression that the words begin with, and how many words it has.
///
/// There is none if it is malformed, or has a name that `value_of` does not know.
pub fn evaluate(words: &[String], value_of: &dyn Fn(&str) -> Option<i64>) -> Option<(i64, usize)> {
    let mut parser = Parser { words: &words[..words.len().min(MOST_WORDS)], next: 0, value_of };
    let value = parser.binary(0)?;
    Some((value, parser.next))
}

struct Parser<'a> {
    words: &'a [String],
    next: usize,
    value_of: &'a dyn Fn(&str) -> Option<i64>,
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> Option<&'a str> {
        self.next += 1;
        self.words.get(self.next - 1).map(String::as_str)
    }

    fn binary(&mut self, level: usize) -> Option<i64> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut value = self.binary(level + 1)?;
        while self.words.get(self.next).is_some_and(|word| operators.contains(&word.as_str())) {
            let operator = self.take()?;
            value = apply(value, operator, self.binary(level + 1)?)?;
        }
        Some(value)
    }

    fn operand(&mut self) -> Option<i64> {
        match self.take()? {
            "(" => {
                let value = self.binary(0)?;
                (self.take()? == ")").then_some(value)
            }
            "!" => Some((self.operand()? == 0).into()),
            "-" => self.operand()?.checked_neg(),
            word if word.starts_with(|first: char| first.is_ascii_digit()) => {
                let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
                match digits.strip_prefix("0x") {
                    Some(digits) => i64::from_str_radix(digits, 16).ok(),
                    None => digits.parse().ok(),
                }
            }
            name => (self.value_of)(name),
        }
    }
}

fn apply(left: i64, operator: &str, right: i64) -> Option<i64> {
    match operator {
        "||" => Some((left != 0 || right != 0).into()),
        "&&" => Some((left != 0 && right != 0).into()),
        "==" => Some((left == right).into()),
        "!=" => Some((left != right).into()),
        "<" => Some((left < right).into()),
        ">" => Some((left > right).into()),
        "<=" => Some((left <= right).into()),
        ">=" => Some((left >= right).into()),
        "<<" => left.checked_shl(right.try_into().ok()?),
        ">>" => left.checked_shr(right.try_into().ok()?),
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        _ => left.checked_rem(right),
    }
}
