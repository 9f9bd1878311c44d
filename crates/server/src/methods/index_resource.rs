//! `skill://index.json`: the well-known index, for clients that know only resources.

use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::{
    SKILL_FILE,
    resource::{Contents, ReadResult},
    well_known::{ArtifactEntry, ArtifactKind, INDEX_URI, Index, SCHEMA_0_2},
};

use super::context::{Context, HandlerResult};
use crate::{
    rpc::{blocking, encode::encode},
    view::{budget::Reservation, cache::Key},
};

/// About how many bytes an entry takes.
const ENTRY_BYTES: usize = 600;

/// Such a client hands the whole index to its model, so it lacks what only a user is to choose.
pub(super) async fn read(context: Context) -> HandlerResult {
    let view = context.view.clone();
    let skills = view.skills_and_sample().await?;
    let mut reservation = Reservation::default();
    view.reply_budget().reserve(&mut reservation, skills.skills().count() * ENTRY_BYTES).await;
    let result = blocking::run(move || {
        let skills = view.freeze(&skills).for_model();
        let key = Key::of_snapshot("index resource", &skills, "");
        reservation.attach(view.cache().get_or_put(key, || {
            let text = encode(&index_of(&skills)).to_vec();
            encode(&ReadResult {
                contents: vec![Contents::new(INDEX_URI, "application/json", text)],
            })
        }))
    });
    context.listing(result.await?)
}

fn index_of(skills: &Snapshot) -> Index<ArtifactEntry> {
    let entry = |(name, skill): (&str, &Skill)| {
        Some(ArtifactEntry {
            name: name.into(),
            kind: ArtifactKind::SkillMd,
            description: skill.listed_description(),
            url: skill.uri().to_string(),
            digest: skill.file(SKILL_FILE)?.digest(),
            folder: None,
            provenance: None,
        })
    };
    let skills = skills.flat_names().iter().filter_map(entry).collect();
    Index { schema: Some(SCHEMA_0_2.into()), skills }
}
