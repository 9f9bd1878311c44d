//! What is served for each kind of irregular `SKILL.md`.

use serde_json::{Value, json};
use skillwire_catalog::Skill;
use skillwire_skill::document::verify_frontmatter;

use crate::*;

fn read(text: impl AsRef<[u8]>) -> (Option<Skill>, Snapshot, Fixture) {
    let fixture = Fixture::new();
    let snapshot = fixture.write("tea/SKILL.md", text).scan();
    let skill = snapshot.skills().next().cloned();
    (skill, snapshot, fixture)
}

fn with(extra: &str) -> String {
    format!("---\nname: tea\ndescription: Brews tea.\n{extra}\n---\n{BODY}")
}

#[test]
fn what_every_parser_reads_alike_is_served_byte_for_byte() {
    let extras = [
        "# a comment\nlicense: MIT # another",
        "version: 1.2.0\ncups: 2\nheat: 0.75\nstrong: true\nmodel:",
        "tools: [Read, Bash(git:*)] # two\nempty: {}",
        "notes: >-\n  one\n  two\nmore: |\n  three",
        "long: one\n  two\nquoted: 'it''s'\n\"a b\": \"\\u00e9\"",
        "hooks:\n  - on-load: x\n    run: [a, {b: c}]\nlist:\n- a",
        "metadata:\n  version: \"1.10\"",
    ];
    for text in extras.map(with).into_iter().flat_map(|text| [text.replace('\n', "\r\n"), text]) {
        let (skill, snapshot, _fixture) = read(&text);
        assert_eq!(codes(&snapshot), [""; 0], "{text}");
        assert_eq!(skill.unwrap().file("SKILL.md").unwrap().read().unwrap(), text.as_bytes());
    }
}

#[test]
fn each_field_is_served_as_its_author_meant() {
    let cases: &[(&str, &str, Value)] = &[
        ("x: Use when: thirsty", "invalid-yaml", json!("Use when: thirsty")),
        ("x: [leaf] [cups]", "invalid-yaml", json!("[leaf] [cups]")),
        ("x: *.md", "invalid-yaml", json!("*.md")),
        ("x: `tea` first", "invalid-yaml", json!("`tea` first")),
        ("x: \"Say \"when\" twice\"", "invalid-yaml", json!("Say \"when\" twice")),
        ("x: \"hot\" or \"cold\"", "invalid-yaml", json!("\"hot\" or \"cold\"")),
        ("x: 'It's hot'", "invalid-yaml", json!("It's hot")),
        ("x: \"unclosed", "invalid-yaml", json!("unclosed")),
        ("x: \"C:\\Users\\tea\"", "invalid-yaml", json!("C:\\Users\\tea")),
        ("x: one\n  two: three", "invalid-yaml", json!("one two: three")),
        ("x: one\nand two", "invalid-yaml", json!("one and two")),
        ("x:\n\ty: two\n\tz: a: b", "invalid-yaml", json!({"y": "two", "z": "a: b"})),
        ("x:\n  - a\n  - k: b: c\n    n: 1", "invalid-yaml", json!(["a", {"k": "b: c", "n": 1}])),
        ("x:true", "invalid-yaml", json!(true)),
        ("x:\n  a: 1\n  b:{c: 2, d: 3}", "invalid-yaml", json!({"a": 1, "b": {"c": 2, "d": 3}})),
        ("x: see\nhttps://example.com", "invalid-yaml", json!("see https://example.com")),
        ("x: 1\nx: 2", "repeated-key", json!(2)),
        (
            "x: [2026-01-05, yes, 010, 1.10, 7]",
            "ambiguous-value",
            json!(["2026-01-05", "yes", "010", "1.10", 7]),
        ),
        ("x: {1: a, true: b}", "ambiguous-value", json!({"1": "a", "true": "b"})),
        ("y: &a [1]\nx: *a", "unportable-yaml", json!([1])),
        ("z: &a {k: 1, m: 1}\nx:\n  <<: *a\n  m: 2", "unportable-yaml", json!({"m": 2, "k": 1})),
        ("x: !!str 7", "unportable-yaml", json!("7")),
        ("x: \"one\n  two\"", "unportable-yaml", json!("one two")),
        ("x: [a,\n  b]", "unportable-yaml", json!(["a", "b"])),
        ("x: [a: b]", "unportable-yaml", json!([{"a": "b"}])),
        ("x: |2\n   a", "unportable-yaml", json!(" a\n")),
        ("x: a\u{2028}b", "unportable-yaml", json!("a\u{2028}b")),
    ];
    for (extra, code, value) in cases {
        let (skill, snapshot, _fixture) = read(with(extra));
        let frontmatter =
            skill.unwrap_or_else(|| panic!("{extra}: {:?}", snapshot.diagnostics())).frontmatter();
        assert_eq!(&frontmatter["x"], value, "{extra}");
        assert_eq!(frontmatter["description"], "Brews tea.", "{extra}");
        assert!(codes(&snapshot).contains(code), "{extra}: {:?}", codes(&snapshot));
        assert!(snapshot.diagnostics().iter().all(|found| found.line() >= Some(4)), "{extra}");
    }
}

#[test]
fn the_fields_of_the_format_get_their_types() {
    let extra = "license: [MIT, Apache-2.0]\ncompatibility:\nallowed-tools: [Read, 7]\n\
                 disable-model-invocation: yes\nmetadata:\n  version: 1.10\n  tags: [hot, 1]\n  on-call: true";
    let skill = read(with(extra)).0.unwrap();
    let metadata = json!({"version": "1.10", "tags": "[\"hot\",1]", "on-call": "true"});
    let expected = json!({
        "name": "tea", "description": "Brews tea.", "license": "MIT, Apache-2.0",
        "allowed-tools": "Read 7", "disable-model-invocation": true, "metadata": metadata,
    });
    assert_eq!(Value::from(skill.frontmatter()), expected);
    assert_eq!(skill.version(), Some("1.10"));
    assert!(!skill.is_model_invocable());
    assert_eq!(skill.proposal_entry("tea").metadata.unwrap()["disable-model-invocation"], true);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_skill() {
    let clean = skill("tea");
    let utf16 =
        |to: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(to).collect();
    let saved: [Vec<u8>; 13] = [
        format!("\u{feff}{clean}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("\n \n{clean}").into(),
        format!("<!--\n a licence\n-->\n# and a note\n{clean}").into(),
        format!("````markdown\n{clean}").into(),
        clean.replace("name: tea\n", "name: tea\nA stray line\n").into(),
        clean.replace("name: tea\n", "name: tea\n\u{1b}[32mx: y\u{1b}[0m\n").into(),
        clean.replace("---\n", "--- \n").into(),
        clean.replace("tea.\n---", "tea.").into(),
        clean.replace("description: ", "description:").into(),
        clean.replace("description: ", " description: ").into(),
        clean.replacen('\n', "\r", 4).into(),
    ];
    for bytes in saved {
        let (skill, _, _fixture) = read(&bytes);
        let skill = skill.unwrap();
        let found = (skill.name(), skill.description(), &*skill.instructions().unwrap());
        assert_eq!(found, ("tea", "Brews tea.", BODY), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_stray_nul_in_the_body_is_served() {
    let (skill, snapshot, _fixture) = read(skill("tea") + "It costs R\0 a cup.");
    assert!(skill.unwrap().instructions().unwrap().ends_with("R\0 a cup."));
    assert_eq!(codes(&snapshot), [""; 0]);
}

#[test]
fn a_rule_in_the_body_does_not_close_the_frontmatter() {
    let body = "\n# Tea\n\nBoil the water.\n\n---\n\nPour.\n";
    let (skill, _, _fixture) = read(format!("---\nname: tea\ndescription: Brews tea.\n{body}"));
    assert_eq!(skill.unwrap().instructions().unwrap(), body);
    let (skill, _, _fixture) = read("---\nBoil the water.\n\n---\nPour.\n");
    assert_eq!(skill.unwrap().description(), "Boil the water.");
}

#[test]
fn an_example_of_frontmatter_is_not_frontmatter() {
    for text in
        [format!("Write:\n```\n{}```\n", skill("mate")), "```\n---\nx: y\n---\n```\n".into()]
    {
        let (skill, snapshot, _fixture) = read(&text);
        assert_eq!(codes(&snapshot), ["no-frontmatter"]);
        assert_eq!(skill.unwrap().instructions().unwrap(), text);
    }
}

#[test]
fn names_are_made_legal_and_kept_as_written() {
    for (written, legal) in
        [("api_error_handling", "api-error-handling"), ("Thé Vert!", "the-vert"), ("绿茶", "tea")]
    {
        let (skill, snapshot, _fixture) = read(skill(written));
        let skill = skill.unwrap();
        assert_eq!((skill.path(), snapshot.listed_name(&skill)), (legal, written));
        assert_eq!(snapshot.find(legal).unwrap(), &skill);
    }
    let made_up = Fixture::new().write("茶/SKILL.md", skill("绿茶")).scan();
    assert_eq!(paths(&made_up), [format!("skill-{}", &Digest::of("绿茶").hex()[..8])]);
}

#[test]
fn a_long_description_is_cut_and_kept() {
    let whole = "茶".repeat(1100);
    let skill = read(skill("tea").replace("Brews tea.", &whole)).0.unwrap();
    let frontmatter = skill.frontmatter();
    assert_eq!(frontmatter["description"].as_str().unwrap().chars().count(), 1024);
    assert_eq!(frontmatter["metadata"]["full-description"], whole);
    let entry = skill.proposal_entry("tea");
    assert_eq!((entry.description, entry.metadata), (whole, None));
}

#[test]
fn what_cannot_be_served_is_skipped_with_its_cause() {
    for (bytes, code, line) in [
        (&b""[..], "empty", 1),
        (b"---\nname: tea\n---\n", "empty", 1),
        (b"a\nth\xe9\n", "not-unicode", 2),
        (b"a\0b\0", "not-unicode", 1),
        (b"---\nname: tea\n# \0\nx: y\n---\nBoil.", "unreadable-yaml", 3),
    ] {
        let (skill, snapshot, _fixture) = read(bytes);
        assert_eq!((skill, codes(&snapshot), snapshot.skipped()), (None, vec![code], 1));
        assert_eq!(snapshot.diagnostics()[0].line(), Some(line));
    }
}

#[test]
fn strict_skips_what_would_need_a_repair() {
    let fixture = Fixture::of(&["good"]);
    fixture.write("tea/SKILL.md", with("updated: 2026-01-05"));
    let snapshot = sound(fixture.builder().strict(true));
    assert_eq!((paths(&snapshot), codes(&snapshot)), (vec!["good"], vec!["needs-repair"]));
    assert_eq!(fixture.scan().repaired(), 1);
}

#[test]
fn a_host_accepts_any_parsers_reading_and_nothing_else() {
    let verify = |yaml: &str, value: Value| {
        verify_frontmatter(&format!("---\n{yaml}\n---\n"), json!({"x": value}).as_object().unwrap())
            .is_ok()
    };
    for (yaml, value) in [
        ("x: yes", json!(true)),
        ("x: yes", json!("yes")),
        ("x: 010", json!(8)),
        ("x: 1.10", json!(1.1)),
        ("x: 1.0", json!(1)),
    ] {
        assert!(verify(yaml, value), "{yaml}");
    }
    for (yaml, value) in [
        ("x: 'true'", json!(true)),
        ("x: 1", json!("1")),
        ("x: a\ny: b", json!("a")),
        ("", json!("a")),
        ("x: b\nx: a", json!("a")),
        ("x: a: b", json!("a: b")),
    ] {
        assert!(!verify(yaml, value), "{yaml}");
    }
}
