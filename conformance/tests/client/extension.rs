//! How the scripted client loads in the extension's dialect.

use serde_json::{Map, Value, json};

use crate::{
    host::{Host, Text, digest, text},
    link::http,
};

fn manifest(entry: &Value) -> &[Value] {
    entry["resources"].as_array().map_or(&[], Vec::as_slice)
}

fn root(entry: &Value) -> &str {
    text(&entry["uri"]).trim_end_matches("SKILL.md")
}

impl Host {
    async fn entry(&self, at: usize, command: &Value) -> Result<Value, String> {
        let (link, uri) = (&self.links[at], &command["uri"]);
        let is_it = |entry: &&Value| match self.fault.is("ext.names-collide: load") || uri.is_null()
        {
            true => entry["frontmatter"]["name"] == command["name"],
            false => entry["uri"] == *uri,
        };
        match link.entries.iter().find(is_it) {
            Some(entry) => Ok(entry.clone()),
            None if self.fault.is("ext.unlisted-skill") => Err("not listed".into()),
            None => Ok(link.ask("skills/get", json!({"uri": uri})).await?["skill"].take()),
        }
    }

    pub(crate) async fn load_extension(
        &mut self,
        at: usize,
        command: &Value,
    ) -> Result<(Value, String), String> {
        let fault = self.fault;
        let entry = match self.entry(at, command).await {
            Err(_) if fault.is("ext.scheme-no-proof: load") => {
                return Ok((Value::Null, self.links[at].read(text(&command["uri"])).await?));
            }
            entry => entry?,
        };
        let (uri, resources) = (text(&entry["uri"]), &entry["resources"]);
        let escapes = |file: &Value| {
            !text(&file["uri"]).starts_with(root(&entry))
                && !fault.is("ext.escaping-manifest: plain")
                || text(&file["uri"]).contains("/../") && !fault.is("ext.escaping-manifest: dots")
        };
        let bytes: u64 = manifest(&entry).iter().filter_map(|file| file["size"].as_u64()).sum();
        if !(resources.is_array() || resources == "dynamic" || fault.is("ext.invalid-entry"))
            || manifest(&entry).iter().any(escapes)
            || (fault.is("ext.any-scheme") && !uri.starts_with("skill://"))
            || (fault.is("ext.limits-supported: files") && manifest(&entry).len() >= 512)
            || (fault.is("ext.limits-supported: bytes") && bytes >= 16 << 20)
        {
            return Err("an entry that cannot be loaded".into());
        }
        self.approve(at, uri, resources);
        let link = &self.links[at];
        let _socket = match fault.0 {
            "ext.no-resolution" if uri.starts_with("http://") => http(uri, None).await.ok(),
            _ => None,
        };
        if fault.is("ext.directory-gated") && resources == "dynamic" {
            let _ = link.ask("resources/directory/read", json!({"uri": root(&entry)})).await;
        }
        for file in manifest(&entry).iter().filter(|_| fault.is("ext.lazy: load")) {
            link.read(text(&file["uri"])).await?;
        }
        let document = self.file(at, &entry, uri).await?;
        let (head, instructions) = document["---\n".len()..].split_once("---\n").unwrap();
        let fields = head.lines().filter_map(|line| line.split_once(": "));
        let found: Map<_, _> = fields.map(|(key, value)| (key.into(), value.into())).collect();
        let claimed = entry["frontmatter"].as_object().unwrap();
        let covers =
            |a: &Map<_, _>, b: &Map<_, _>| b.iter().all(|(key, it)| a.get(key) == Some(it));
        let agrees = match fault.0 {
            "ext.verify-frontmatter: values" => found.keys().eq(claimed.keys()),
            "ext.verify-frontmatter: more" => covers(&found, claimed),
            "ext.verify-frontmatter: less" => covers(claimed, &found),
            "ext.verify-frontmatter: dynamic" if resources == "dynamic" => true,
            _ => found == *claimed,
        };
        agrees.then(|| (entry.clone(), instructions.to_owned())).ok_or("other frontmatter".into())
    }

    async fn file(&mut self, at: usize, entry: &Value, uri: &str) -> Text {
        let (fault, link) = (self.fault, &self.links[at]);
        let Some(record) = manifest(entry).iter().find(|file| file["uri"] == uri) else {
            return link.read(uri).await;
        };
        let kind = if entry["uri"] == uri { "skill" } else { "file" };
        let key = match fault.0 {
            _ if fault.is(&format!("ext.cache-stale: {kind}")) => json!([at, uri]),
            "ext.identity" => json!(uri),
            _ => json!([at, record]),
        };
        if let Some(cached) = self.cache.get(&key.to_string()).filter(|_| !fault.is("ext.caches")) {
            return Ok(text(cached).to_owned());
        }
        let content = link.read(uri).await?;
        let skips = |what: &str| fault.is(&format!("ext.verify-{what}: {kind}"));
        if fault.is("ext.verify-digest: cached") {
            self.cache.insert(key.to_string(), content.clone().into());
        }
        if (record["digest"] != digest(&content) && !skips("digest"))
            || (record["size"] != content.len() && !skips("size"))
        {
            return Err("not as its entry says".into());
        }
        self.cache.insert(key.to_string(), content.clone().into());
        Ok(content)
    }

    pub(crate) async fn read_extension(&mut self, at: usize, entry: &Value, path: &str) -> Text {
        let is_absolute = path.contains("://");
        let uri = if is_absolute { path.to_owned() } else { format!("{}{path}", root(entry)) };
        let is_inside = uri.starts_with(root(entry)) && !path.contains("..") && !path.contains('%');
        let is_allowed = match self.fault.0 {
            _ if manifest(entry).iter().any(|file| file["uri"] == uri) => true,
            "ext.unlisted-file" => is_inside,
            "ext.escaping-path: relative" => !is_inside && !is_absolute,
            "ext.escaping-path: absolute" => !is_inside && is_absolute,
            "ext.same-server" => return self.links.last().unwrap().read(&uri).await,
            _ => is_inside && entry["resources"] == "dynamic",
        };
        if is_allowed {
            self.file(at, entry, &uri).await
        } else {
            Err("not a file of the skill".into())
        }
    }
}
