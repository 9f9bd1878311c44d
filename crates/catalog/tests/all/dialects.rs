//! Skills that are made from a server's entries.

use serde_json::{Value, json};
use skillwire_catalog::Skill;
use skillwire_protocol::{Digest, proposal};

fn extension_entry() -> Value {
    let file = |uri| json!({"uri": uri, "digest": Digest::of("tea"), "size": 3});
    json!({
        "uri": "docs://hot/t%65a/SKILL.md",
        "frontmatter": {"name": "tea", "description": "Brews.", "metadata": {"version": 2, "written-name": "茶"}},
        "resources": [file("docs://hot/tea/%61.md"), file("docs://hot/t%65a/SKILL.md")],
    })
}

fn skill_of(entry: Value) -> Skill {
    Skill::from_extension_entry(serde_json::from_value(entry).unwrap())
}

#[test]
fn a_remote_skill_keeps_the_servers_spellings() {
    let skill = skill_of(extension_entry());
    assert_eq!((skill.name(), skill.written_name(), skill.version()), ("tea", "茶", Some("2")));
    assert_eq!(skill.uri().as_str(), "docs://hot/t%65a/SKILL.md");
    assert_eq!(skill.uri_of(skill.file("a.md").unwrap()).as_str(), "docs://hot/tea/%61.md");
    assert_eq!(json!(skill.extension_entry()), extension_entry());
    assert_eq!(skill.proposal_entry("tea").digest, None);
    assert!(skill.is_remote() && skill.instructions().is_err() && skill.files()[1].read().is_err());
}

#[test]
fn any_change_of_an_entry_makes_another_skill() {
    let before = skill_of(extension_entry());
    assert_eq!(before, skill_of(extension_entry()));
    for (pointer, value) in [
        ("/frontmatter/description", json!("Steeps.")),
        ("/resources/0/size", json!(4)),
        ("/resources/0/uri", json!("docs://hot/tea/a.md")),
        ("/resources", json!("dynamic")),
    ] {
        let mut entry = extension_entry();
        *entry.pointer_mut(pointer).unwrap() = value;
        let after = skill_of(entry);
        assert!(after != before && after.fingerprint() != before.fingerprint(), "{pointer}");
    }
}

#[test]
fn a_proposal_entry_of_any_name_is_a_skill_with_no_files() {
    for name in ["tea", "Green Tea", "../tea", ""] {
        let mut entry = proposal::Entry::new(name, "Brews.");
        entry.digest = Some(Digest::of("Steep."));
        let skill = Skill::from_proposal_entry(entry.clone());
        assert_eq!((skill.name(), skill.instructions_digest()), (name, entry.digest));
        assert_eq!(skill.proposal_entry(name), entry);
        assert_eq!(json!(skill.extension_entry())["resources"], "dynamic");
        assert!(skill.files().is_empty() && skill.instructions().is_err());
    }
}
