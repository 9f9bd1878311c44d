//! Each rule of the linter, with what it finds and what it must pass over.

use crate::*;

const DESCRIPTION: &str = "Steeps loose leaves. Use when a guest is thirsty.";

fn codes_of(fixture: &Fixture) -> String {
    let (_, found) = skillwire_lint::check(fixture.builder()).unwrap();
    found.iter().map(|found| found.code()).collect::<Vec<_>>().join(" ")
}

/// The codes for a skill with two files, which must be the same if it is saved as Windows does.
fn lint(description: &str, extra: &str, body: &str) -> String {
    let text = format!("---\nname: tea\ndescription: {description}\n{extra}---\n{body}\n");
    let [plain, windows] = [text.clone(), text.replace('\n', "\r\n")].map(|text| {
        let fixture = Fixture::new();
        fixture.write("tea/SKILL.md", text).write("tea/forms.md", "Forms.");
        codes_of(fixture.write("tea/scripts/brew.sh", "#!/bin/sh\n"))
    });
    assert_eq!(plain, windows, "{text}");
    plain
}

#[test]
fn frontmatter_that_hosts_ignore_or_misread() {
    for (extra, expected) in [
        ("disable-model-invokation: true", "misspelt-key"),
        ("allowed_tools: Read", "misspelt-key"),
        ("licence: MIT", "misspelt-key"),
        ("modle: fast", "misspelt-key"),
        ("metadata:\n  user-invokable: \"false\"", "misspelt-key"),
        ("argument-hint: [file]", "misread-value"),
        ("disable-model-invocation: ture", "misread-value"),
        ("Triggers on: thirst", "stray-key"),
        (
            "argument-hint: \"[file]\"\nAuthor: Us\nagents: a\nmode: b\nversions: c\ndescription-en: d",
            "",
        ),
    ] {
        assert_eq!(lint(DESCRIPTION, &format!("{extra}\n"), "Boil."), expected, "{extra}");
    }
}

#[test]
fn files_that_the_instructions_name() {
    let not_executable = if cfg!(unix) { "not-executable" } else { "" };
    for (body, expected) in [
        ("To create a blend, see `references/blends.md`.", "missing-file"),
        ("```sh\npython scripts/pour.py in.csv > output.csv\n```", "missing-file"),
        ("Run `${CLAUDE_SKILL_DIR}/scripts/pour.py`.", "missing-file"),
        ("If it has a form, read FORMS.md.", "file-case"),
        ("[Forms](Forms.md)", "file-case"),
        ("```\n./scripts/brew.sh green\n```", not_executable),
        ("Run `bash scripts/brew.sh`. `scripts/brew.sh` is short.", ""),
        ("Edit `src/main.rs`, `package.json` and `assets/logo.png`.", ""),
        ("In the user's project, run `scripts/deploy.sh`.", ""),
        ("Save your notes to `references/notes.md`.\n\nLater, read `references/notes.md`.", ""),
        ("```sh\nbrew -o scripts/made.sh\nsh scripts/made.sh\n```", ""),
        ("Read `references/<topic>.md` or `references/*.md`, e.g. `references/green.md`.", ""),
    ] {
        assert_eq!(lint(DESCRIPTION, "", body), expected, "{body}");
    }
}

#[test]
fn a_link_to_a_sibling_is_a_finding_only_if_it_is_broken() {
    for (link, expected) in
        [("../jam/SKILL.md", ""), ("../jam/no.md", "broken-link"), ("../no/a.md", "escaping-link")]
    {
        let fixture = Fixture::new();
        for (name, description) in [("tea", DESCRIPTION), ("jam", "Boils fruit with sugar.")] {
            fixture.write(
                &format!("{name}/SKILL.md"),
                format!("---\nname: {name}\ndescription: {description}\n---\nDo."),
            );
        }
        assert_eq!(codes_of(fixture.write("tea/a.md", format!("[a]({link})"))), expected);
    }
}

#[cfg(feature = "search")]
#[test]
fn descriptions_and_bodies() {
    let long = "Stir the pot once more.\n".repeat(2000);
    for (description, body, expected) in [
        ("TODO", "Boil.", "placeholder-description"),
        ("\"<what it does>\"", "Boil.", "placeholder-description"),
        ("Helps with drinks.", "Boil.", "vague-description"),
        ("A useful tea skill.", "Boil.", "vague-description"),
        ("Todo lists for a tea room.", "Boil.", ""),
        ("泡茶", "Boil.", ""),
        (DESCRIPTION, "\n# Tea\n", "empty-body"),
        (DESCRIPTION, &long, "long-body"),
    ] {
        assert_eq!(lint(description, "", body), expected, "{description}");
    }
}

#[cfg(feature = "search")]
#[test]
fn descriptions_are_similar_unless_a_word_that_matters_differs() {
    let first =
        "Extracts text and tables from scanned invoices, and merges pages for Acme accounts.";
    for (name, second, expected) in [
        (
            "b",
            "Use to extract tables and text from a scanned invoice, or merge pages, for Acme accounts",
            "similar-description",
        ),
        (
            "b",
            &*first.replace("Extracts", "Quickly extracts").to_lowercase(),
            "similar-description",
        ),
        ("b", &first.replace("Acme", "Globex"), ""),
        ("old", &first.replace("scanned", "old scanned"), ""),
        ("a", first, ""),
    ] {
        let fixture = Fixture::new();
        for (folder, name, description) in [("x", "a", first), ("y", name, second)] {
            let text = format!("---\nname: {name}\ndescription: {description}\n---\nDo.");
            fixture.write(&format!("{folder}/{name}/SKILL.md"), text);
        }
        assert_eq!(codes_of(&fixture), expected, "{second}");
    }
}

#[test]
fn credentials_invisible_text_and_line_ends() {
    // In two parts, so that no scanner takes this file for a leak.
    let token = ["ghp", "_Zq8Lm3Vx7Rt2Kp9Wc4Hn6Yb1Df5Gs0Ja8Ue3"].concat();
    for (body, expected) in [
        (&*format!("export TOKEN={token}"), "credential"),
        (&format!("ghp_{} AKIAIOSFODNN7EXAMPLE", "x".repeat(36)), ""),
        ("Boil.\u{e0068}\u{e0069}", "invisible-text"),
        ("Bo\u{200b}il \u{202e}it.", "invisible-text"),
        (
            "🧑\u{200d}🍳 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f} \u{2067}שלום\u{2069}",
            "",
        ),
    ] {
        assert_eq!(lint(DESCRIPTION, "", body), expected, "{body}");
    }
    let fixture = Fixture::new();
    fixture
        .write("tea/SKILL.md", format!("---\nname: tea\ndescription: {DESCRIPTION}\n---\nBoil."));
    assert_eq!(codes_of(fixture.write("tea/brew.sh", "#!/bin/sh\r\necho\r\n")), "crlf-script");
}
