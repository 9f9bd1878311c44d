//! Many sites answer a request for a missing file with their home page, and the status 200. Version
//! 0.1 of the index has no digest to tell that by.

use reqwest::header::CONTENT_TYPE;

use crate::{
    error::{Error, ErrorKind},
    transport::web::Document,
};

/// The endings of HTML, and of templates for it.
const HTML_ENDINGS: &str =
    "astro ejs erb hbs htm html j2 jinja jinja2 liquid njk php svelte template tmpl tpl vue xhtml";
/// The endings of files that never start as a page does, whatever type they are sent with.
const OTHER_ENDINGS: &str = "csv gif jpeg jpg js json md pdf png py sh toml ts yaml yml zip";

/// The body of `document`, unless it is a web page and the file at `path` is not meant to be one.
pub(super) fn refuse(document: Document, path: &str) -> Result<Vec<u8>, Error> {
    let media_type = document.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let is_sent_as_html = media_type.is_some_and(|it| it.to_ascii_lowercase().contains("html"));
    let body = document.into_body()?;
    if is_stand_in(path, is_sent_as_html, &body) {
        return Err(ErrorKind::Protocol.because("the site sent a web page in place of this file"));
    }
    Ok(body)
}

fn is_stand_in(path: &str, is_sent_as_html: bool, body: &[u8]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let ends_in = |endings: &str| {
        name.split('.').skip(1).any(|ending| endings.split(' ').any(|known| known == ending))
    };
    let head = encoding_rs::UTF_8.decode(&body[..body.len().min(1024)]).0.to_ascii_lowercase();
    let (head, tags) = (head.trim_start(), ["<!doctype html", "<html", "<head", "<body", "<title"]);
    // Some servers send every file of an unknown kind as HTML, so the type alone is not enough.
    let is_page = match is_sent_as_html {
        true => head.starts_with('<') && tags.iter().any(|tag| head.contains(tag)),
        false => ends_in(OTHER_ENDINGS) && tags[..2].iter().any(|tag| head.starts_with(tag)),
    };
    is_page && !ends_in(HTML_ENDINGS)
}

#[cfg(test)]
mod tests {
    use super::is_stand_in;

    #[test]
    fn a_page_is_refused_unless_the_file_is_meant_to_be_one() {
        let page = "\u{feff}\n<!DOCTYPE html><html><body>Welcome";
        for (path, is_sent_as_html, body, is_refused) in [
            ("SKILL.md", true, page, true),
            ("scripts/run", true, "<!-- app --><html lang=en>", true),
            ("notes.md", false, page, true),
            ("assets/Report.HTML", true, page, false),
            ("assets/report.html.in", true, page, false),
            ("assets/report.txt", false, page, false),
            ("notes.md", true, "<p align=center>Tea</p>", false),
            ("notes.md", true, "Start each page with `<html>`.", false),
        ] {
            assert_eq!(is_stand_in(path, is_sent_as_html, body.as_bytes()), is_refused, "{path}");
        }
    }
}
