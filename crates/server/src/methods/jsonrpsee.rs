//! The methods that a server's author has written with jsonrpsee.

use futures_util::FutureExt;
use jsonrpsee::{ConnectionId, Extensions, MethodCallback, Methods, types};
use serde_json::{Value, value::RawValue};
use skillwire_protocol::{
    Object,
    jsonrpc::{ErrorObject, Message},
    mcp::Era,
    method::{Listen, Method},
};

use super::context::{Context, Handler, HandlerResult};
use crate::{
    error::BuildError,
    rpc::{
        encode::encode,
        reply::{EncodedResult, Freshness},
        request::Params,
    },
};

/// A handler for the method `name` of `module`.
pub(crate) fn handler(module: &Methods, name: &'static str) -> Result<Handler, BuildError> {
    match module.method(name).cloned() {
        Some(callback @ (MethodCallback::Sync(_) | MethodCallback::Async(_)))
            if name != Listen::NAME =>
        {
            Ok(Box::new(move |context, params| call(callback.clone(), context, params).boxed()))
        }
        _ => Err(BuildError::Subscription(name)),
    }
}

async fn call(callback: MethodCallback, context: Context, params: Params) -> HandlerResult {
    let mut extensions = Extensions::new();
    extensions.insert(context.view.caller().clone());
    let (id, borrowed) =
        (types::Id::Number(0), types::Params::new(params.json.as_deref().map(RawValue::get)));
    let response = match callback {
        MethodCallback::Sync(call) => call(id, borrowed, usize::MAX, extensions),
        MethodCallback::Async(call) => {
            call(id, borrowed.into_owned(), ConnectionId(0), usize::MAX, extensions).await
        }
        _ => unreachable!("`handler` refuses subscriptions"),
    };
    user_result(response.as_json(), context.client.era)
}

/// The outcome of an SDK user's method, out of the response that jsonrpsee wrote.
fn user_result(response: &RawValue, era: Era) -> HandlerResult {
    let Ok(Message::Response(response)) = Message::parse(response.get().as_bytes()) else {
        return Err(ErrorObject::internal("the method gave no response"));
    };
    let mut result = match serde_json::from_str(response.outcome?.get()) {
        Ok(Value::Object(result)) => result,
        Ok(Value::Null) => Object::new(),
        // MCP's results are objects, and clients refuse any other.
        Ok(value) => Object::from_iter([("value".into(), value)]),
        Err(error) => return Err(ErrorObject::internal(error)),
    };
    if era == Era::Modern {
        result.entry("resultType").or_insert("complete".into());
    }
    Ok(EncodedResult { json: encode(&result), freshness: Freshness::Verbatim })
}
