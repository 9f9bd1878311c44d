//! Any text as a URI, and as a path: what is accepted stays in its folder and decodes once.

#![no_main]

use std::path::{Component, Path};

use skillwire_protocol::SkillUri;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for uri in [text, &format!("skill://{text}")] {
        if let Ok(parsed) = uri.parse::<SkillUri>() {
            assert_eq!(parsed.as_str(), uri);
            check(&parsed);
        }
    }
    let folder = SkillUri::from_path("tea").unwrap();
    assert_eq!(SkillUri::from_path(text).is_ok(), folder.join(text).is_ok());
    if let Ok(uri) = folder.join(text) {
        assert!(uri.as_str().bytes().all(|byte| byte.is_ascii_graphic()));
        assert_eq!(uri.as_str().parse::<SkillUri>().unwrap(), uri);
        assert_eq!(uri.relative_to(&folder).as_deref(), Some(text));
        check(&uri);
    }
});

fn check(uri: &SkillUri) {
    let path = uri.path();
    assert!(!path.contains(|c: char| c == '\\' || c.is_control()));
    let parts: Vec<_> = Path::new(&*path).components().collect();
    assert!(parts.iter().all(|part| matches!(part, Component::Normal(_))));
    assert_eq!(parts.len(), path.split('/').count());
    assert_eq!(path.rsplit('/').next(), Some(&*uri.name()));
    assert_eq!(SkillUri::from_path(&path).unwrap().path(), path);
    assert_eq!(uri.relative_to(uri), None);

    assert_eq!(uri.parent().is_some(), parts.len() > 1);
    if let Some(parent) = uri.parent() {
        assert_eq!(parent.as_str().parse::<SkillUri>().unwrap(), parent);
        assert_eq!(uri.relative_to(&parent).as_deref(), Some(&*uri.name()));
        assert_eq!(parent.join(&uri.name()).unwrap().path(), path);
        assert_eq!(parent.relative_to(uri), None);
    }
}
