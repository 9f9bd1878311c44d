//! The tools of a server's author.

use std::fmt;

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use skillwire_protocol::{jsonrpc::ErrorObject, tool};

use super::wire::{failure, parse_arguments, structured, text};
use crate::{
    caller::Caller,
    error::{BoxError, BuildError},
};

type Run =
    Box<dyn Fn(Caller, &str) -> BoxFuture<'static, Result<Bytes, ErrorObject>> + Send + Sync>;

/// An async function that a model can call.
///
/// The schema of its arguments comes from their type: a struct, whose doc comments the model
/// reads, or `()`. Arguments that do not fit, and any `Err`, reach the model as a tool error that it
/// can act on. A `String` is returned as text, a struct or a map as structured content too, and
/// anything else as JSON text.
///
/// ```
/// use skillwire_server::{Server, Tool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Refund {
///     /// The number on the receipt.
///     order: u32,
/// }
///
/// let refund = Tool::new("refund", "Pays an order back.", async |Refund { order }| match order {
///     0 => Err("there is no order 0".into()),
///     _ => Ok(format!("Order {order} is refunded.")),
/// });
/// let server = Server::builder().tool(refund).build()?;
/// # Ok::<(), skillwire_server::BuildError>(())
/// ```
#[must_use]
pub struct Tool {
    pub(crate) definition: tool::Tool,
    pub(crate) run: Run,
}

impl Tool {
    /// A tool that calls `run` with its arguments.
    pub fn new<A, R, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        F: Future<Output = Result<R, BoxError>> + Send + 'static,
    {
        Self::with_state(name, description, (), move |(), _, arguments| run(arguments))
    }

    /// A tool that calls `run` with a clone of `state`, the caller, and its arguments.
    pub fn with_state<S, A, R, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        state: S,
        run: impl Fn(S, Caller, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Clone + Send + Sync + 'static,
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        F: Future<Output = Result<R, BoxError>> + Send + 'static,
    {
        // Several providers' APIs refuse a `$ref`.
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let mut schema = settings.into_generator().into_root_schema_for::<A>().to_value();
        let takes_none = schema["type"] == "null";
        if takes_none {
            schema = json!({"type": "object", "properties": {}});
        }
        let definition = tool::Tool {
            name: name.into(),
            description: Some(description.into()),
            input_schema: schema,
            annotations: None,
            meta: None,
        };
        let run = move |caller, given: &str| {
            let given = parse_arguments(if takes_none { "null" } else { given });
            let work = given.map(|given| run(state.clone(), caller, given));
            async move { result(work?.await) }.boxed()
        };
        Self { definition, run: Box::new(run) }
    }

    /// Tells hosts that it changes nothing, so that they need not ask the user.
    pub fn read_only(mut self) -> Self {
        self.definition.annotations.get_or_insert_default().read_only_hint = Some(true);
        self
    }

    /// Checks that hosts will accept it.
    pub(crate) fn check(&self) -> Result<(), BuildError> {
        let tool::Tool { name, input_schema, .. } = &self.definition;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err(BuildError::ToolName(name.clone()));
        }
        if input_schema["type"] != "object" {
            return Err(BuildError::ToolArguments(name.clone()));
        }
        Ok(())
    }
}

fn result(outcome: Result<impl Serialize, BoxError>) -> Result<Bytes, ErrorObject> {
    let value = match outcome {
        Ok(value) => serde_json::to_value(value).map_err(ErrorObject::internal)?,
        Err(error) => return Ok(failure(&error.to_string())),
    };
    Ok(match &value {
        Value::String(words) => text(words),
        Value::Object(_) => structured(&value),
        _ => text(&value.to_string()),
    })
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.definition.name).finish()
    }
}
