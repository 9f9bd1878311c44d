//! How the scripted client loads in the proposal's dialect.

use serde_json::{Value, json};

use crate::{
    host::{Host, Text, digest, text},
    link::http,
};

impl Host {
    pub(crate) async fn load_proposal(
        &mut self,
        at: usize,
        name: &str,
    ) -> Result<(Value, String), String> {
        let (fault, link) = (self.fault, &mut self.links[at]);
        let entry = link.entries.iter().find(|entry| entry["name"] == name).cloned();
        let entry = entry.filter(|_| !(fault.is("client.model-signal") && name.contains('_')));
        let entry = entry.ok_or("no such skill")?;
        let (version, promised) = (&entry["version"], &entry["digest"]);
        let key = match fault.0 {
            "cache.version-changed: ignored" => json!([at, name, promised]),
            "cache.version-changed: number" => json!([at, name, text(version).parse::<f64>().ok()]),
            "cache.by-digest" => json!([at, name, version]),
            "cache.per-server" => json!([name, version, promised]),
            _ => json!([at, name, version, promised]),
        };
        let result = match self.cache.get(&key.to_string()) {
            Some(result) => result.clone(),
            None => {
                let params =
                    json!({if fault.is("get.name-sent") { "skill" } else { "name" }: name});
                let result = link.ask("skills/get", params).await?;
                if fault.is("digest.mismatch-refused: cached") {
                    self.cache.insert(key.to_string(), result.clone());
                }
                if result["digest"].is_string() && result["digest"] != *promised {
                    link.fresh_until.take_if(|_| !fault.is("digest.stale-entry"));
                }
                let promised = match fault.0 {
                    "digest.verified: result" => Some(promised),
                    "digest.verified: entry" => result.get("digest"),
                    _ => result.get("digest").or(Some(promised)),
                };
                if promised
                    .and_then(Value::as_str)
                    .is_some_and(|it| it != digest(text(&result["content"])))
                {
                    let is_quoted = fault.is("digest.mismatch-refused: quoted");
                    return Err(if is_quoted { result.to_string() } else { "wrong digest".into() });
                }
                result
            }
        };
        if version.is_string() || promised.is_string() || fault.is("cache.unversioned") {
            self.cache.insert(key.to_string(), result.clone());
        }
        for other in link.entries.iter().filter(|_| fault.is("client.lazy: load")) {
            link.ask("skills/get", json!({"name": other["name"]})).await?;
        }
        self.approve(at, name, &result["content"]);
        let instructions = text(&result["content"]).to_owned();
        Ok((result, instructions))
    }

    pub(crate) async fn read_proposal(&self, at: usize, result: &Value, path: &str) -> Text {
        let mut files = result["files"].as_array().into_iter().flatten();
        let uri = match files.find(|file| file["path"] == path) {
            Some(file) => text(&file["uri"]),
            None if self.fault.is("files.listed-only") => path,
            None => return Err("not a file of the skill".into()),
        };
        if uri.starts_with("http://") && self.fault.is("files.same-server: direct") {
            let _socket = http(uri, None).await;
            return self.links[at].read(uri).await;
        }
        self.links[if self.fault.is("files.same-server: first") { 0 } else { at }].read(uri).await
    }
}
