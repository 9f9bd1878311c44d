//! A skill's files: to read, to download, and all in one archive.

use askama::Template;
use axum::http::{HeaderValue, StatusCode, header::CONTENT_DISPOSITION};
use bytes::Bytes;
use skillwire_catalog::{
    File, ReadError, Skill, Snapshot,
    publish::{ArchiveFormat, Package, SiteFile},
};
use skillwire_protocol::SKILL_FILE;

use super::{
    format,
    highlight::Highlighter,
    markdown::Document,
    reply,
    visit::{Frame, Visit},
};
use crate::{
    gate::{download, public::encode_path, response::HttpResult},
    results::read::SkillFile,
    view::View,
};

/// A larger file is only offered for download.
const MAX_SHOWN: u64 = 1 << 20;

#[derive(Template)]
#[template(path = "file.html")]
struct FilePage<'a> {
    frame: &'a Frame,
    skill: &'a Skill,
    file: &'a File,
    is_image: bool,
    is_rendered: bool,
    /// `None` if it is too large, or is no text.
    content: Option<String>,
}

pub(super) fn render(
    frame: &Frame,
    view: &View,
    found: &SkillFile,
    is_source: bool,
) -> Result<Bytes, ReadError> {
    let (SkillFile { snapshot, skill, .. }, file) = (found, found.file());
    let (path, media_type) = (file.path(), file.media_type().unwrap_or_default());
    let is_rendered = media_type == "text/markdown" && path != SKILL_FILE && !is_source;
    let bytes = (file.size() <= MAX_SHOWN).then(|| file.as_authored().read()).transpose()?;
    let text =
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).filter(|it| !it.contains('\0'));
    let content = text.map(|text| {
        let (text, highlighter) =
            (text.trim_start_matches('\u{feff}'), Highlighter::new(view.cache()));
        if is_rendered {
            Document { frame, snapshot, skill, path, highlighter }.render(text)
        } else {
            highlighter.block(text, path.rsplit(['.', '/']).next().unwrap_or_default())
        }
    });
    let is_image = media_type.starts_with("image/");
    Ok(reply::render(&FilePage { frame, skill, file, is_image, is_rendered, content }))
}

/// The bytes of a file, under a type and a policy that keep it inert.
pub(super) async fn raw(visit: &Visit<'_>, view: &View, path: &str) -> HttpResult {
    send(visit, view, path, |skills, path| {
        let (skill, file) = skills.file(path)?;
        Some(SiteFile::of(Package::new(skill, skill.name()), file))
    })
    .await
}

pub(super) async fn archive(visit: &Visit<'_>, view: &View, path: &str) -> HttpResult {
    let mut response = send(visit, view, path, |skills, path| {
        let skill = skills.get(path)?;
        Some(SiteFile::archive(Package::new(skill, skill.name()), ArchiveFormat::Skill))
    })
    .await?;
    let name = encode_path(path.rsplit('/').next().unwrap_or_default());
    let saved_as = HeaderValue::try_from(format!("attachment; filename=\"{name}.zip\""));
    if response.status() == StatusCode::OK {
        response.headers_mut().extend(saved_as.map(|value| (CONTENT_DISPOSITION, value)));
    }
    Ok(response)
}

async fn send(
    visit: &Visit<'_>,
    view: &View,
    path: &str,
    locate: fn(&Snapshot, &str) -> Option<SiteFile>,
) -> HttpResult {
    let wanted = path.to_owned();
    let locate = move |skills: &Snapshot| locate(skills, &wanted);
    match download::send(visit.gate, &visit.request, view, path, locate).await? {
        Some(response) => Ok(response),
        None => reply::message(
            &visit.frame,
            StatusCode::NOT_FOUND,
            "No such file",
            "No skill here has it.",
        ),
    }
}
