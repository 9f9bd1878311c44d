//! JSON Schemas (2020-12) of the messages, generated from this crate's types.

use schemars::{
    JsonSchema, Schema,
    generate::SchemaSettings,
    json_schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::Value;

use crate::{GET, LIST, Object, extension, mcp::PageParams, proposal};

/// Every schema, with its name: `proposal/list-result`, `extension/get-request` and so on.
///
/// A request or a notification is a whole JSON-RPC message, and a result is the `result` object.
/// They describe what to send, so an optional field may be absent but not `null`.
pub fn all() -> Vec<(&'static str, Value)> {
    let schemas = [
        ("proposal/capability", of::<proposal::Capability>()),
        ("proposal/list-request", message::<PageParams>(LIST, &["id"])),
        ("proposal/list-result", of::<proposal::ListResult>()),
        ("proposal/get-request", message::<proposal::GetParams>(GET, &["id", "params"])),
        ("proposal/get-result", of::<proposal::GetResult>()),
        ("proposal/list-changed-notification", message::<Object>(proposal::LIST_CHANGED, &[])),
        ("extension/capability", of::<extension::Capability>()),
        ("extension/list-request", message::<PageParams>(LIST, &["id"])),
        ("extension/list-result", of::<extension::ListResult>()),
        ("extension/get-request", message::<extension::GetParams>(GET, &["id", "params"])),
        ("extension/get-result", of::<extension::GetResult>()),
    ];
    let finish = |(name, mut schema): (&'static str, Schema)| {
        RecursiveTransform(forbid_null).transform(&mut schema);
        schema.insert("$schema".into(), schemars::consts::meta_schemas::DRAFT2020_12.into());
        schema.insert("title".into(), name.into());
        (name, schema.to_value())
    };
    schemas.map(finish).into()
}

fn of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>()
}

fn message<Params: JsonSchema>(method: &str, required: &[&str]) -> Schema {
    let mut params = of::<Params>();
    params.remove("title");
    let id = match required.contains(&"id") {
        true => json_schema!({"type": ["string", "integer"]}),
        false => false.into(),
    };
    let required = [&["jsonrpc", "method"], required].concat();
    json_schema!({
        "type": "object",
        "properties": {
            "jsonrpc": {"const": "2.0"},
            "id": id,
            "method": {"const": method},
            "params": params,
        },
        "required": required,
    })
}

fn forbid_null(schema: &mut Schema) {
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    if let Some(types) = schema.get_mut("type")
        && let Some([only, null]) = types.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *types = only.clone();
    }
}
