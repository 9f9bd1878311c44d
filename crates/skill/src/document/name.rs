//! Makes legal names out of other names.

use skillwire_protocol::{Digest, extension::MAX_NAME};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// `text` as a legal name, if it has any Latin letter or digit.
pub fn slug(text: &str) -> Option<String> {
    let plain = text.nfkd().filter(|c| !is_combining_mark(*c)).collect::<String>().to_lowercase();
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-");
    slug.truncate(MAX_NAME);
    Some(slug.trim_end_matches('-').to_owned()).filter(|slug| !slug.is_empty())
}

/// Whether a slug of `text` would lose letters, as of Chinese or Cyrillic.
pub(super) fn has_foreign_letters(text: &str) -> bool {
    text.nfkd().any(|c| c.is_alphabetic() && !c.is_ascii() && !is_combining_mark(c))
}

/// A slug of the written name, else of the folder's, else one made up from them.
pub(crate) fn legal(written: Option<&str>, folder: &str) -> String {
    let made_up = || format!("skill-{}", &Digest::of(written.unwrap_or(folder)).hex()[..8]);
    written.and_then(slug).or_else(|| slug(folder)).unwrap_or_else(made_up)
}
