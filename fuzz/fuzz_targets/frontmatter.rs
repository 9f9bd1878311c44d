//! Any text as a `SKILL.md`: it is refused, or served in a form that a host verifies unrepaired.

#![no_main]

use skillwire_catalog::{Draft, Limits, Skill};
use skillwire_protocol::{Digest, SKILL_FILE, extension::is_legal_name};
use skillwire_skill::document::{parse_frontmatter, verify_frontmatter};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // Few mutations keep both fences, so try the input between two as well.
    check(&[b"---\n", bytes, b"\n---\nSteep.\n"].concat());
});

fn read(bytes: &[u8]) -> Option<(Skill, String)> {
    let skill = Draft::from_markdown("tea", "").file(SKILL_FILE, bytes).build().ok()?;
    let file = skill.file(SKILL_FILE).expect("a skill has a SKILL.md");
    let served = file.read().expect("it is in memory");
    assert_eq!((file.digest(), file.size()), (Digest::of(&served), served.len() as u64));
    Some((skill, String::from_utf8(served).expect("what is served is UTF-8")))
}

fn check(bytes: &[u8]) {
    let text = str::from_utf8(bytes).ok();
    if let Some((text, Ok((fields, body)))) = text.map(|text| (text, parse_frontmatter(text))) {
        assert!(text.ends_with(body) && text.len() > body.len(), "{fields:?}");
    }
    let Some((skill, served)) = read(bytes) else { return };

    let fields = skill.frontmatter();
    let body = verify_frontmatter(&served, &fields).expect("the file matches its entry");
    assert_eq!(body, skill.instructions().unwrap());
    assert!(text.is_none_or(|text| text.ends_with(body)), "the body is left as it was");
    assert!(served.len() - body.len() <= Limits::default().frontmatter_bytes + 16);

    assert!(is_legal_name(skill.name()) && fields["name"] == skill.name(), "{fields:?}");
    let description = fields["description"].as_str().expect("the description is text");
    assert!(!description.trim().is_empty() && description.chars().count() <= 1024, "{fields:?}");
    if let Some(metadata) = fields.get("metadata") {
        let mut values = metadata.as_object().expect("the metadata is a mapping").values();
        assert!(values.all(|value| value.is_string()), "{fields:?}");
    }

    let (again, served_again) = read(served.as_bytes()).expect("what is served can be served");
    assert_eq!(served_again, served, "one repair is enough");
    assert_eq!(again.frontmatter(), fields);
    assert_eq!(again.is_model_invocable(), skill.is_model_invocable());
}
