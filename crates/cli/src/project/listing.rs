//! `skillwire list` with no source.

use anyhow::ensure;
use serde_json::{Value, json};
use skillwire_client::project::{Condition, InstalledSkill};
use skillwire_protocol::text::one_line;

use super::report::source_at;
use crate::{answer::Answer, output};

pub(crate) fn print(is_global: bool, as_json: bool) -> anyhow::Result<Answer> {
    let project = super::open(is_global)?;
    ensure!(
        is_global || project.manifest_path().exists(),
        "there is no skillwire.toml in this project; give a SOURCE, or `skillwire add` one"
    );
    let skills = project.skills()?;
    if as_json {
        output::json(&skills.iter().map(describe).collect())?;
    } else {
        let width = skills.iter().map(|skill| skill.name.chars().count()).max().unwrap_or(0);
        output::text(&skills.iter().map(|skill| line(skill, width)).collect::<String>())?;
    }
    if skills.is_empty() {
        output::note("no skill is installed");
    }
    Ok(Answer::Yes)
}

fn line(skill: &InstalledSkill, width: usize) -> String {
    let state = match &skill.condition {
        Condition::Current => String::new(),
        Condition::Missing => "  missing; run `skillwire install`".into(),
        Condition::Outdated => "  outdated; run `skillwire install`".into(),
        Condition::Edited(files) => format!("  edited: {}", one_line(&files.join(", "))),
    };
    let (name, source) = (one_line(&skill.name), source_at(&skill.source, skill.commit.as_deref()));
    format!("{name:width$}  {source}{state}\n")
}

fn describe(skill: &InstalledSkill) -> Value {
    let mut object = json!({"name": skill.name, "source": skill.source, "commit": skill.commit});
    object["state"] = match &skill.condition {
        Condition::Current => "installed",
        Condition::Missing => "missing",
        Condition::Outdated => "outdated",
        Condition::Edited(_) => "edited",
    }
    .into();
    if let Condition::Edited(files) = &skill.condition {
        object["edited"] = json!(files);
    }
    object
}
