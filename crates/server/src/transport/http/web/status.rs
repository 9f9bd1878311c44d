//! For operators: how the sources are doing, what was skipped or repaired, and what is used.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    path::Path,
};

use askama::Template;
use axum::http::StatusCode;
use bytes::Bytes;
use skillwire_catalog::{Diagnostic, Distinct, Severity, Skill, Snapshot, SourceStatus};

use super::{
    format, reply,
    visit::{Frame, Visit},
};
use crate::{blocking, server::Server, transport::http::response::HttpResult, view::View};

/// The most rows of one table. `skillwire check` lists all diagnostics.
const MAX_ROWS: usize = 200;
const MOST_LOADED: usize = 20;

#[derive(Template)]
#[template(path = "status.html")]
struct Status<'a> {
    frame: &'a Frame,
    sources: Vec<Row<'a>>,
    findings: [(&'static str, Vec<&'a Diagnostic>); 3],
    most_loaded: Vec<(&'a Skill, u64)>,
    never_loaded: Vec<&'a Skill>,
    /// `None` if the admin may not see all skills. Anyone's search is here.
    misses: Option<Vec<(String, u64)>>,
}

struct Row<'a> {
    source: &'a SourceStatus,
    skills: usize,
    /// Whether the admin may see all of it. If not, its error could name a hidden skill.
    is_whole: bool,
}

pub(super) async fn page(visit: &Visit<'_>, view: &View) -> HttpResult {
    if !visit.frame.is_admin {
        let why = "It is for callers and groups with admin = true in the access file. With no access \
            file, it is shown only on the server’s own machine, when it listens on loopback and has no public URL.";
        return reply::message(&visit.frame, StatusCode::FORBIDDEN, "Status is for operators", why);
    }
    let (visible, frame) = (view.skills().await, visit.frame.clone());
    let (server, view) = (visit.endpoint.server.clone(), view.clone());
    let page = blocking::run(move || render(&frame, &server, &view, &visible)).await;
    Ok(reply::html(StatusCode::OK, page.map_err(reply::failed)?))
}

fn render(frame: &Frame, server: &Server, view: &View, visible: &Snapshot) -> Bytes {
    let (sources, whole) =
        (server.catalog().status(), server.catalog().current().unwrap_or_default());
    let (distinct, loads) = (Distinct::new(visible.clone()), server.0.metrics.loads());
    let mut most_loaded: Vec<_> =
        loads.iter().filter_map(|(path, count)| Some((visible.get(path)?, *count))).collect();
    most_loaded.sort_by_key(|(skill, count)| (Reverse(*count), skill.path()));
    let loaded: HashSet<_> = most_loaded
        .iter()
        .map(|(it, _)| (it.source_number(), it.name(), it.description()))
        .collect();
    most_loaded.truncate(MOST_LOADED);
    let is_unused =
        |it: &&Skill| !loaded.contains(&(it.source_number(), it.name(), it.description()));
    let mut counts = vec![0; sources.len()];
    for skill in distinct.by_folder() {
        counts.get_mut(skill.source_number()).into_iter().for_each(|count| *count += 1);
    }
    let mut findings = ["Skipped", "Repaired", "Other warnings"].map(|title| (title, Vec::new()));
    let reach = Reach::new(view, &whole, visible);
    let shown: Vec<_> = whole.diagnostics().iter().filter(|found| reach.shows(found)).collect();
    let row = |(number, (source, skills)): (usize, (&'_ SourceStatus, usize))| {
        let is_whole = view.covers(source.prefix.as_deref())
            && !reach.hidden.values().any(|hidden| *hidden == number);
        let is_known = skills > 0 || shown.iter().any(|it| it.source_number() == Some(number));
        (is_whole || is_known).then_some((number, skills, is_whole))
    };
    let rows = sources.iter().zip(counts).enumerate().filter_map(row);
    let rows = rows.map(|(at, skills, is_whole)| Row { source: &sources[at], skills, is_whole });
    let rows = rows.collect();
    for found in shown {
        match found.severity() {
            Severity::Error => findings[0].1.push(found),
            _ if found.is_repair() => findings[1].1.push(found),
            Severity::Warning => findings[2].1.push(found),
            _ => {}
        }
    }
    findings[1].1.sort_by_key(|found| Reverse(found.severity()));
    reply::render(&Status {
        frame,
        sources: rows,
        findings,
        most_loaded,
        never_loaded: distinct.by_folder().iter().filter(is_unused).collect(),
        misses: reach.is_all.then(|| view.misses().most_frequent_first()),
    })
}

/// What one admin may know of. A skipped skill is in no view, so the globs are asked about the place
/// where it would be.
struct Reach<'a> {
    view: &'a View,
    /// The location of each skill that they do not see, with the number of its source.
    hidden: HashMap<&'a Path, usize>,
    is_all: bool,
}

impl<'a> Reach<'a> {
    fn new(view: &'a View, whole: &'a Snapshot, visible: &Snapshot) -> Self {
        let shown: HashSet<&Path> = visible.skills().map(Skill::location).collect();
        let hidden = whole.skills().filter(|it| !shown.contains(it.location()));
        let hidden = hidden.map(|it| (it.location(), it.source_number())).collect();
        let reach = Self { view, hidden, is_all: false };
        Self { is_all: reach.hidden.is_empty() && view.covers(None), ..reach }
    }

    fn shows(&self, found: &Diagnostic) -> bool {
        self.is_all
            || !found.tells_of_another_skill()
                && !found.path().ancestors().any(|above| self.hidden.contains_key(above))
                && found.place().is_some_and(|place| self.view.covers(Some(place)))
    }
}
