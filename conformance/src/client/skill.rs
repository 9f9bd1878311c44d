//! A skill as raw JSON in both dialects, for a case to spoil.
//!
//! Each part holds a word of its own, which shows in whatever markup a client puts around it.

use serde_json::{Value, json};

use crate::wire::digest;

/// The supporting file that every skill has.
pub(super) const NOTES: &str = "references/notes.md";

#[derive(Clone)]
pub(super) struct Skill {
    pub(super) name: String,
    /// The URI of its folder.
    pub(super) root: String,
    /// What sets the word in its description apart, and the words in its content.
    tags: [String; 2],
    /// Its entry in the proposal's dialect.
    pub(super) entry: Value,
    /// The proposal's result of `skills/get`.
    pub(super) result: Value,
    /// Its entry in the extension's dialect.
    pub(super) described: Value,
    /// What `resources/read` gives for each URI, in the manifest or not.
    pub(super) served: Vec<(String, String)>,
    pub(super) is_listed: bool,
}

impl Skill {
    /// A sound skill at `skill://NAME`, with no version and no digest in the proposal's dialect.
    pub(super) fn new(name: &str) -> Self {
        Self::at(&format!("skill://{name}"), &name.to_uppercase())
    }

    /// Skills with another `tag` have other words in every part.
    pub(super) fn at(root: &str, tag: &str) -> Self {
        let tag = tag.replace(|c: char| !c.is_ascii_alphanumeric(), "");
        Self::tagged(root, [tag.clone(), tag])
    }

    fn tagged(root: &str, tags: [String; 2]) -> Self {
        let name = root.rsplit('/').next().unwrap_or_default().to_owned();
        let mut skill = Self {
            entry: Value::Null,
            result: Value::Null,
            described: Value::Null,
            served: Vec::new(),
            is_listed: true,
            name: name.clone(),
            root: root.to_owned(),
            tags,
        };
        let (description, content) = (skill.description(), skill.content());
        let frontmatter = json!({"name": name, "description": description});
        skill.described = json!({"uri": skill.uri(), "frontmatter": frontmatter, "resources": []});
        skill.result = json!({"name": name, "content_type": "text/markdown", "content": content});
        skill.entry = frontmatter;
        let text = format!("---\nname: {name}\ndescription: {description}\n---\n{content}");
        let notes = skill.notes();
        skill.file("SKILL.md", text).file(NOTES, notes)
    }

    /// A plain skill with this one's description, and other instructions and another file.
    pub(super) fn edited(&self) -> Self {
        Self::tagged(&self.root, [self.tags[0].clone(), format!("{}2", self.tags[1])])
    }

    pub(super) fn uri(&self) -> String {
        format!("{}/SKILL.md", self.root)
    }

    pub(super) fn description(&self) -> String {
        format!("About{}x", self.tags[0])
    }

    /// The word in its instructions.
    pub(super) fn body(&self) -> String {
        format!("Instructions{}x", self.tags[1])
    }

    /// The word in its supporting file.
    pub(super) fn notes(&self) -> String {
        format!("Notes{}x", self.tags[1])
    }

    /// It has a character of two bytes, so that a size in characters is wrong.
    fn content(&self) -> String {
        format!("# Steps\n\nHeat to 80 °C. {}\n", self.body())
    }

    /// Adds a file, and lists it in both dialects.
    pub(super) fn file(self, path: &str, text: String) -> Self {
        let uri = format!("{}/{path}", self.root);
        self.file_at(path, &uri, text)
    }

    pub(super) fn file_at(mut self, path: &str, uri: &str, text: String) -> Self {
        if let Some(manifest) = self.described["resources"].as_array_mut() {
            manifest
                .push(json!({"uri": uri, "digest": digest(text.as_bytes()), "size": text.len()}));
        }
        let file = json!({"path": path, "uri": uri});
        match self.result.get_mut("files").and_then(Value::as_array_mut) {
            Some(files) => files.push(file),
            None if path == "SKILL.md" => {}
            None => self.result["files"] = json!([file]),
        }
        self.stray(uri, text)
    }

    /// Serves a file that no entry lists.
    pub(super) fn stray(mut self, uri: &str, text: String) -> Self {
        self.served.push((uri.to_owned(), text));
        self
    }

    /// Sets a field of the proposal's entry and of its result.
    pub(super) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.entry[key] = value.into();
        self.result[key] = self.entry[key].clone();
        self
    }

    /// A name for the proposal's dialect, where it may be any string.
    pub(super) fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }.with("name", name)
    }

    pub(super) fn digested(self) -> Self {
        let digest = digest(self.content().as_bytes());
        self.with("digest", digest)
    }

    pub(super) fn dynamic(self) -> Self {
        self.changed(|skill| skill.described["resources"] = "dynamic".into())
    }

    pub(super) fn changed(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }
}
