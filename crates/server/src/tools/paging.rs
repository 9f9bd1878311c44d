//! Cuts a long result into pages, since hosts drop whatever is past their limit.

use bytes::Bytes;
use serde::{Deserialize, Deserializer, de::Error};

use super::wire::{Lenient, failure, text};
use crate::host::PageSize;

/// The `page` argument of a tool, from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct PageNumber(usize);

impl PageNumber {
    pub(super) const FIRST: Self = Self(1);

    /// This page of `whole` as the result of `tool`. One that fits a page is sent as it is.
    pub(super) fn of(self, whole: &str, size: PageSize, tool: &str) -> Bytes {
        let (Self(number), pages) = (self, split(whole, size));
        let count = pages.len();
        let Some(page) = pages.get(number - 1) else {
            return failure(&format!("there is no page {number}; the last page is {count}"));
        };
        if count == 1 {
            return text(page);
        }
        let next = if number == count {
            "This is the last page.".to_owned()
        } else {
            format!("For the next, call `{tool}` again with `page`: {}.", number + 1)
        };
        text(&format!("[page {number} of {count}. {next}]\n{page}"))
    }
}

impl<'de> Deserialize<'de> for PageNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Lenient::<f64>::deserialize(deserializer) {
            Ok(Lenient(number)) if number >= 1.0 && number.fract() == 0.0 => {
                Ok(Self(number as usize))
            }
            _ => Err(D::Error::custom("give a whole number, from 1")),
        }
    }
}

/// At least one page. A cut is inside a line only if that line is longer than a page.
fn split(mut rest: &str, size: PageSize) -> Vec<&str> {
    let mut pages = Vec::new();
    loop {
        let fitting = &rest[..rest.floor_char_boundary(size.bytes)];
        let end = match fitting.match_indices('\n').take(size.lines).enumerate().last() {
            Some((line, (at, _))) if line + 1 == size.lines || fitting.len() < rest.len() => at + 1,
            _ => fitting.len(),
        };
        pages.push(&rest[..end]);
        rest = &rest[end..];
        if rest.is_empty() {
            return pages;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_end_with_a_line_unless_one_line_is_too_long() {
        let size = PageSize { bytes: 8, lines: 3 };
        assert_eq!(split("", size), [""]);
        assert_eq!(split("ab\ncd", size), ["ab\ncd"]);
        assert_eq!(split("abc\ndefgh\n茶茶茶\n", size), ["abc\n", "defgh\n", "茶茶", "茶\n"]);
        assert_eq!(split("\n\n\n\na", size), ["\n\n\n", "\na"]);
    }
}
