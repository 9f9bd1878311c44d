//! The definitions of the model's tools.

use serde::Serialize;
use serde_json::{Value, json};
use skillwire_protocol::Object;

pub(crate) const LOAD: &str = "load_skill";
pub(crate) const READ: &str = "read_skill_file";
pub(crate) const SEARCH: &str = "search_skills";

/// The definition of a tool, for any provider's API.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Tool {
    name: &'static str,
    description: &'static str,
    input_schema: Value,
}

impl Tool {
    /// Its name.
    pub fn name(&self) -> &str {
        self.name
    }

    /// What the model is told of it.
    pub fn description(&self) -> &str {
        self.description
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> &Value {
        &self.input_schema
    }
}

/// `origins` are the labels that the model may give. `None` if it is not told of origins.
pub(crate) fn definitions(origins: Option<&[&str]>) -> Vec<Tool> {
    let tool = |name, description, required: &[&str], arguments: &[(&str, &str)]| {
        let property = |(name, about): &(&str, &str)| {
            let mut schema = json!({"type": "string", "description": about});
            // Small models invent an origin unless they have to choose one.
            if *name == "origin" {
                schema["enum"] = origins?.into();
            }
            Some((name.to_string(), schema))
        };
        let properties: Object = arguments.iter().filter_map(property).collect();
        Tool {
            name,
            description,
            input_schema: json!({"type": "object", "properties": properties, "required": required}),
        }
    };
    let (name, origin) = (
        ("name", "The skill's name, as it is listed."),
        ("origin", "The skill's origin. Needed only with a URI."),
    );
    let path = ("path", "The file's path inside the skill, or its URI.");
    vec![
        tool(
            LOAD,
            "Loads a skill's instructions. Call it when a task fits the skill's description.",
            &["name"],
            &[name, origin],
        ),
        tool(
            READ,
            "Reads a file of a skill that you have loaded.",
            &["path"],
            &[name, path, origin],
        ),
        tool(
            SEARCH,
            "Finds skills that are not listed.",
            &["query"],
            &[("query", "The task, in plain words.")],
        ),
    ]
}
