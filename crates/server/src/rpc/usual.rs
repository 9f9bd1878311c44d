//! Reads the most frequent requests in one pass. [`Message::parse`](super::Message::parse) takes
//! four to tell all that can be wrong with a message, and is left whatever does not fit here.

use serde::Deserialize;
use skillwire_protocol::GET;

use super::{Id, Request, envelope::Meta};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Usual<'a> {
    jsonrpc: &'a str,
    id: u64,
    method: &'a str,
    params: Params<'a>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params<'a> {
    /// It can be borrowed only if it has no escapes, so it needs none to be written again.
    uri: &'a str,
    #[serde(rename = "_meta", default)]
    meta: Meta,
}

pub(super) fn request(text: &str) -> Option<Request> {
    let Usual { jsonrpc, id, method, params: Params { uri, meta } } =
        serde_json::from_str(text).ok()?;
    // Serde would take an array for a struct.
    let is_usual =
        jsonrpc == "2.0" && matches!(method, GET | "resources/read") && !text.contains('[');
    is_usual.then(|| Request {
        id: Id::Number(id.into()),
        method: method.into(),
        params: Some([r#"{"uri":""#, uri, r#""}"#].concat().into()),
        meta,
        subject: (method != GET).then(|| uri.into()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rpc::Message;

    #[test]
    fn it_gives_what_the_careful_way_gives() {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"skills": {}},
            "progressToken": 4,
        });
        for method in [GET, "resources/read"] {
            let params = json!({"uri": "skill://thé/SKILL.md", "_meta": meta});
            let mut message =
                json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params});
            let quick = request(&message.to_string()).unwrap();
            message["other"] = 1.into();
            let Ok(Message::Request(mut careful)) = Message::parse(message.to_string().as_bytes())
            else {
                panic!("it is a request")
            };
            careful.params = Some(json!({"uri": params["uri"]}).to_string().into());
            assert_eq!(format!("{quick:?}"), format!("{careful:?}"));
        }
    }

    #[test]
    fn it_leaves_all_else() {
        for text in [
            r#"{"jsonrpc":"1.0","id":1,"method":"skills/get","params":{"uri":"a"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"shop/get","params":{"uri":"a"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"skills/get","params":{"uri":"a","name":"a"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"skills/get","params":{"uri":"\""}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"skills/get","params":["a"]}"#,
            r#"["2.0",1,"skills/get",{"uri":"a"}]"#,
        ] {
            assert!(request(text).is_none(), "{text}");
        }
    }
}
