//! Puts handlers into the jsonrpsee method table, and calls them from it.
//!
//! jsonrpsee would copy and check each result once more, which is most of the cost of a large one.
//! So our handlers pass their [`Answer`] back beside the response, in its `Extensions`.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use jsonrpsee::{
    ConnectionId, Extensions, MethodCallback, MethodResponse,
    types::{Id, Params},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use skillwire_protocol::mcp::Era;

use super::{Answer, Error, Freshness, json};
use crate::context::Context;

type Outcome = Result<Answer, Error>;

/// Reads parameters. Absent ones are an empty object.
pub(crate) fn parse<P: DeserializeOwned>(params: Option<&str>) -> Result<P, Error> {
    let text = params.unwrap_or("{}");
    serde_json::from_str(text).map_err(|error| {
        // Read again, more slowly, to name the field.
        let named =
            serde_path_to_error::deserialize::<_, P>(&mut serde_json::Deserializer::from_str(text));
        Error::params(format!(
            "invalid params: {}",
            named.err().map_or(error.to_string(), |named| named.to_string())
        ))
    })
}

pub(crate) fn handler<P, F>(handler: fn(Context, P) -> F) -> MethodCallback
where
    P: DeserializeOwned + Send + 'static,
    F: Future<Output = Outcome> + Send + 'static,
{
    MethodCallback::Async(Arc::new(move |_, params, _, _, mut extensions| {
        let context = extensions.remove::<Context>().expect("`call` supplies it");
        let params = parse(params.as_str());
        Box::pin(async move {
            extensions.insert::<Outcome>(async { handler(context, params?).await }.await);
            MethodResponse::notification().with_extensions(extensions)
        })
    }))
}

pub(crate) fn is_call(callback: &MethodCallback) -> bool {
    matches!(callback, MethodCallback::Sync(_) | MethodCallback::Async(_))
}

/// Calls a method. A panic in it fails this request alone.
pub(crate) async fn call(
    callback: &MethodCallback,
    text: Option<Box<str>>,
    context: Context,
) -> Outcome {
    let era = context.peer.era;
    let mut extensions = Extensions::new();
    extensions.insert(context.caller.clone());
    extensions.insert(context);
    let response = async move {
        let params = Params::new(text.as_deref());
        match callback {
            MethodCallback::Sync(call) => call(Id::Null, params, usize::MAX, extensions),
            MethodCallback::Async(call) => {
                let response =
                    call(Id::Null, params.into_owned(), ConnectionId(0), usize::MAX, extensions);
                // A request may be large, and may have to wait for room.
                drop(text);
                response.await
            }
            _ => unreachable!("the builder refuses subscriptions"),
        }
    };
    let response = AssertUnwindSafe(response).catch_unwind().await;
    let mut response =
        response.map_err(|_| Error::internal("the server failed on this request"))?;
    response.extensions_mut().remove().unwrap_or_else(|| foreign(response.as_json().get(), era))
}

/// The outcome of an SDK user's method, out of the response that jsonrpsee wrote.
fn foreign(response: &str, era: Era) -> Outcome {
    #[derive(Deserialize)]
    struct Response {
        result: Option<Value>,
        error: Option<Error>,
    }
    let Response { result, error } = serde_json::from_str(response).map_err(Error::internal)?;
    let mut result = match (error, result) {
        (Some(error), _) => return Err(error),
        (_, Some(Value::Object(result))) => result,
        (_, None) => Default::default(),
        // MCP's results are objects, and clients refuse any other.
        (_, Some(value)) => [("value".into(), value)].into_iter().collect(),
    };
    if era == Era::Modern {
        result.entry("resultType").or_insert("complete".into());
    }
    Ok(Answer { json: json(&result), freshness: Freshness::Foreign })
}
