//! `resources/directory/read`, for the folders of skills and for those above them.

use std::collections::BTreeMap;

use skillwire_protocol::{
    SkillUri,
    resource::{DirectoryParams, Resource},
};

use super::context::{Context, HandlerResult};
use crate::{
    results::read::describe_file,
    rpc::{
        pagination::{self, Page},
        uri::{not_served, path_of},
    },
};

pub(super) async fn read(context: Context, params: DirectoryParams) -> HandlerResult {
    let last = pagination::last_key(params.cursor.as_deref())?;
    let missing = || not_served("directory", &params.uri);
    let path = path_of(&params.uri).ok_or_else(missing)?;
    let folder = SkillUri::from_path(&path).map_err(|_| missing())?;
    let snapshot = context.view.skills_at(&path).await?;

    // The children by name. A file has its skill beside it, and a folder has nothing.
    let mut children = BTreeMap::new();
    let first_segment = |rest: &'_ str| rest.split('/').next().unwrap_or_default().to_owned();
    let below = format!("{path}/");
    let skills = snapshot.skills_from(&below).map_while(|skill| skill.path().strip_prefix(&below));
    children.extend(skills.map(|rest| (first_segment(rest), None)));
    if let Some((skill, inside)) = snapshot.enclosing(&path).next() {
        let inside = if inside.is_empty() { String::new() } else { format!("{inside}/") };
        for (file, rest) in
            skill.files().iter().filter_map(|file| Some((file, file.path().strip_prefix(&inside)?)))
        {
            children.insert(first_segment(rest), (!rest.contains('/')).then_some((skill, file)));
        }
    }
    if children.is_empty() {
        return Err(missing());
    }
    let rest = children.iter().filter(|(name, _)| **name > last).map(|child| (child.0, child));
    let mut page = Page::new("resources");
    let next = page.fill(context.view.limits().page_bytes, rest, |page, (name, file)| match file {
        Some((skill, file)) => page.push(&describe_file(skill, file)),
        None => {
            let uri = folder.join(name).expect("it is a segment of a served URI").to_string();
            let mime_type = Some("inode/directory".into());
            page.push(&Resource { uri, name: name.clone(), mime_type, ..Resource::default() });
        }
    });
    context.content(page.finish(next))
}
