//! `resources/directory/read`, for the folders of skills and for those above them.

use std::collections::BTreeMap;

use serde::Deserialize;
use skillwire_protocol::SkillUri;

use super::resources::Resource;
use crate::{
    context::{Context, not_served, path_of},
    page::{self, Page},
    rpc::{Answer, Error},
};

#[derive(Deserialize)]
pub(super) struct Params {
    uri: String,
    cursor: Option<String>,
}

pub(super) async fn read(context: Context, params: Params) -> Result<Answer, Error> {
    let last = page::last_key(params.cursor.as_deref())?;
    let missing = || not_served("directory", &params.uri);
    let path = path_of(&params.uri).ok_or_else(missing)?;
    let folder = SkillUri::from_path(&path).map_err(|_| missing())?;
    let snapshot = context.skills_at(&path).await?;

    // By name; a file comes with its skill.
    let mut children = BTreeMap::new();
    let first = |rest: &'_ str| rest.split('/').next().unwrap_or_default().to_owned();
    let below = format!("{path}/");
    let skills = snapshot.skills_from(&below).map_while(|skill| skill.path().strip_prefix(&below));
    children.extend(skills.map(|rest| (first(rest), None)));
    if let Some((skill, inside)) = snapshot.enclosing(&path).next() {
        let inside = if inside.is_empty() { String::new() } else { format!("{inside}/") };
        for (file, rest) in
            skill.files().iter().filter_map(|file| Some((file, file.path().strip_prefix(&inside)?)))
        {
            children.insert(first(rest), (!rest.contains('/')).then_some((skill, file)));
        }
    }
    if children.is_empty() {
        return Err(missing());
    }
    let rest = children.iter().filter(|(name, _)| **name > last).map(|child| (child.0, child));
    let mut page = Page::new("resources");
    let next = page.fill(page::FULL, rest, |page, (name, file)| match file {
        Some((skill, file)) => page.push(&Resource::of(skill, file)),
        None => {
            let uri = folder.join(name).expect("it is a segment of a served URI").to_string();
            page.push(&Resource {
                uri,
                name,
                description: None,
                mime_type: Some("inode/directory"),
                size: None,
            });
        }
    });
    Ok(context.content(page.finish(next)))
}
