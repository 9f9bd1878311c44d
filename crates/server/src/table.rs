//! Puts handlers into the jsonrpsee method table, and calls them from it.
//!
//! jsonrpsee would copy and check each result once more, which is most of the cost of a large one.
//! So our handlers pass their result back beside the response, in its `Extensions`.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use jsonrpsee::{
    ConnectionId, Extensions, MethodCallback, MethodResponse, Methods,
    types::{Id, Params},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};
use skillwire_protocol::{
    Object,
    jsonrpc::{ErrorObject, Message},
    mcp::Era,
    method::{Listen, Method},
};

use crate::{
    blocking::panicked,
    context::{Context, HandlerResult},
    error::BuildError,
    rpc::{
        encode::encode,
        reply::{EncodedResult, Freshness},
        request::parse_params,
    },
};

/// Makes `handler` answer the method `M`.
pub(crate) fn register<M: Method, F: Future<Output = HandlerResult> + Send + 'static>(
    table: &mut Methods,
    handler: fn(Context, M::Params) -> F,
) {
    register_named(table, M::NAME, handler);
}

/// Makes `handler` answer the method `name`, with parameters of a type of its own choice.
pub(crate) fn register_named<P, F>(
    table: &mut Methods,
    name: &'static str,
    handler: fn(Context, P) -> F,
) where
    P: DeserializeOwned + Send + 'static,
    F: Future<Output = HandlerResult> + Send + 'static,
{
    let callback = MethodCallback::Async(Arc::new(move |_, params, _, _, mut extensions| {
        let context = extensions.remove::<Context>().expect("`call` supplies it");
        let params = parse_params(params.as_str());
        Box::pin(async move {
            extensions.insert(match params {
                Ok(params) => handler(context, params).await,
                Err(error) => Err(error),
            });
            MethodResponse::notification().with_extensions(extensions)
        })
    }));
    table.verify_and_insert(name, callback).expect("each method has one handler");
}

/// Adds the methods of an SDK user. Those named in `shared` are put `aside`, for our handlers to call.
pub(crate) fn merge(
    table: &mut Methods,
    module: &Methods,
    shared: &[&str],
    aside: &mut Methods,
) -> Result<(), BuildError> {
    for name in module.method_names() {
        let callback = match module.method(name) {
            Some(callback @ (MethodCallback::Sync(_) | MethodCallback::Async(_)))
                if name != Listen::NAME =>
            {
                callback.clone()
            }
            _ => return Err(BuildError::Subscription(name)),
        };
        let target = if shared.contains(&name) { &mut *aside } else { &mut *table };
        target.verify_and_insert(name, callback)?;
    }
    Ok(())
}

/// Calls a method. A panic in it fails this request alone.
pub(crate) async fn call(
    callback: &MethodCallback,
    params: Option<Box<RawValue>>,
    context: Context,
) -> HandlerResult {
    let era = context.client.era;
    let mut extensions = Extensions::new();
    extensions.insert(context.view.caller().clone());
    extensions.insert(context);
    let response = async move {
        let (id, borrowed) = (Id::Number(0), Params::new(params.as_deref().map(RawValue::get)));
        match callback {
            MethodCallback::Sync(call) => call(id, borrowed, usize::MAX, extensions),
            MethodCallback::Async(call) => {
                let response =
                    call(id, borrowed.into_owned(), ConnectionId(0), usize::MAX, extensions);
                // A request may be large, and may have to wait for the reply budget.
                drop(params);
                response.await
            }
            _ => unreachable!("`merge` refuses subscriptions"),
        }
    };
    let mut response = AssertUnwindSafe(response).catch_unwind().await.map_err(|_| panicked())?;
    response.extensions_mut().remove().unwrap_or_else(|| user_result(response.as_json(), era))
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
