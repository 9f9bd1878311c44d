//! The vectors in `conformance/vectors` say what the schemas and the checks say.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use skillwire_conformance::ServerSuite;

use crate::{
    script::{EXTENSION, GET, LIST, READ, Script, extension, proposal},
    sound::join,
    violated,
};

const SPECIFICATION: &str = include_str!("../../../spec/README.md");

fn vectors() -> [(&'static str, Vec<Value>); 2] {
    [
        ("proposal", include_str!("../../vectors/proposal.json")),
        ("extension", include_str!("../../vectors/extension.json")),
    ]
    .map(|(dialect, text)| (dialect, serde_json::from_str(text).unwrap()))
}

/// A server that sends the vector's message, and whatever else leads the runner to it.
fn sender(dialect: &str, vector: &Value) -> Option<Script> {
    let (message, is_modern) = (vector["message"].clone(), vector["era"] == "modern");
    let script = if dialect == "proposal" { proposal() } else { extension() };
    let name = json!({"name": "tea", "description": "Brews tea."});
    let (list, get) = match (vector["shape"].as_str()?, dialect) {
        ("capability", "proposal") => return Some(script.set("/capabilities/skills", message)),
        ("capability", _) => {
            return Some(script.set("/capabilities/extensions", json!({EXTENSION: message})));
        }
        ("list-result", _) => (message, json!({"content": "Any."})),
        ("get-result", "proposal") => (json!({"skills": [name]}), message),
        ("get-result", _) => {
            (json!({"skills": [message.get("skill").unwrap_or(&message)]}), message)
        }
        _ => return None,
    };
    let contents = vector["contents"].as_array().cloned().unwrap_or_default();
    let hints = json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"});
    let is_list = vector["shape"] == "list-result";
    Some(script.twist(move |call, reply| {
        let content = contents.iter().find(|item| item["uri"] == call.params["uri"]);
        let (mut result, is_vector) = match call.method.as_str() {
            _ if call.is_modern != is_modern => return reply.message["result"] = json!({}),
            LIST if call.has_cursor() => (json!({"skills": []}), false),
            LIST => (list.clone(), is_list),
            GET => (get.clone(), !is_list),
            READ if content.is_some() => (json!({"contents": [content]}), false),
            _ => return,
        };
        if !is_vector {
            join(&mut result, hints.clone());
        }
        reply.message = json!({"jsonrpc": "2.0", "id": call.id, "result": result});
    }))
}

#[test]
fn each_vector_fares_as_it_says_against_its_schema() {
    let schemas: HashMap<_, _> = skillwire_protocol::schema::all().into_iter().collect();
    let (checks, mut titles) = (ServerSuite::checks(), BTreeSet::new());
    for (dialect, vectors) in vectors() {
        for vector in vectors {
            let shape = format!("{dialect}/{}", vector["shape"].as_str().unwrap());
            let fits = jsonschema::is_valid(&schemas[shape.as_str()], &vector["message"]);
            assert_eq!(fits, vector["valid"] == true || vector["fits_schema"] == true, "{vector}");
            assert_eq!(vector["valid"], vector.get("breaks").is_none(), "{vector}");
            if let Some(id) = vector["breaks"].as_str() {
                let is_specified = SPECIFICATION.contains(&format!("- **`{id}`**"));
                assert!(is_specified || checks.iter().any(|check| check.id() == id), "{id}");
                assert!(!fits || sender(dialect, &vector).is_some(), "nothing refuses {vector}");
            }
            assert!(titles.insert((shape, vector["title"].to_string())), "{vector}");
        }
    }
}

/// The rest of the conversation is no part of a vector. So the checks that count are those that
/// some vector of the same shape names.
#[tokio::test(start_paused = true)]
async fn each_vector_breaks_just_the_check_that_it_names() {
    for (dialect, vectors) in vectors() {
        for vector in &vectors {
            let Some(script) = sender(dialect, vector) else { continue };
            let report = script.suite().run().await.unwrap();
            let alike = vectors.iter().filter(|other| other["shape"] == vector["shape"]);
            let named: BTreeSet<_> = alike.filter_map(|other| other["breaks"].as_str()).collect();
            let found: Vec<_> = violated(&report).intersection(&named).copied().collect();
            assert_eq!(found, Vec::from_iter(vector["breaks"].as_str()), "{vector}");
        }
    }
}
