//! Each method of `ServerHandler`: answered for the skills, passed on, or both.

// A handler may still use what rmcp has deprecated, such as logging and `resources/subscribe`.
#![expect(deprecated)]

use std::borrow::Cow;

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use skillwire_protocol::{
    GET, LIST,
    extension::DIRECTORY_READ,
    method::{self, Method as _},
    resource::UriParams,
};

use crate::{
    follow,
    skills::{SCHEME, is_not_found, is_unimplemented},
    wrapper::{WithSkills, advertise},
};

type Context = RequestContext<RoleServer>;
type Notice = NotificationContext<RoleServer>;
type Paging = Option<PaginatedRequestParams>;
type McpResult<T> = Result<T, ErrorData>;

const READ: &str = method::ReadResource::NAME;
const COMPLETE: &str = method::Complete::NAME;

/// Methods that are the handler's alone.
macro_rules! pass_on {
    ($($method:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        async fn $method(&self, $($argument: $kind),*) -> $result {
            self.handler.$method($($argument),*).await
        }
    )*};
}

/// Listings that have the items of both.
macro_rules! merge {
    ($($method:ident($name:expr) -> $result:ty;)*) => {$(
        async fn $method(&self, paging: Paging, context: Context) -> McpResult<$result> {
            let cursor = paging.as_ref().and_then(|paging| paging.cursor.clone());
            let ours = self.skills_for(&context.extensions);
            let theirs = |at| self.handler.$method(paging.map(|it| it.with_cursor(at)), context);
            ours.merged($name, None, cursor, theirs).await
        }
    )*};
}

// A method that is left to its default would hide the handler's.
#[deny(clippy::missing_trait_methods)]
impl<H: ServerHandler> ServerHandler for WithSkills<H> {
    pass_on! {
        ping(context: Context) -> McpResult<()>;
        set_level(request: SetLevelRequestParams, context: Context) -> McpResult<()>;
        list_prompts(paging: Paging, context: Context) -> McpResult<ListPromptsResult>;
        get_prompt(request: GetPromptRequestParams, context: Context) -> McpResult<GetPromptResponse>;
        list_tools(paging: Paging, context: Context) -> McpResult<ListToolsResult>;
        call_tool(request: CallToolRequestParams, context: Context) -> McpResult<CallToolResponse>;
        get_task(request: GetTaskParams, context: Context) -> McpResult<GetTaskResult>;
        update_task(request: UpdateTaskParams, context: Context) -> McpResult<()>;
        cancel_task(request: CancelTaskParams, context: Context) -> McpResult<()>;
        on_cancelled(notification: CancelledNotificationParam, context: Notice) -> ();
        on_progress(notification: ProgressNotificationParam, context: Notice) -> ();
        on_roots_list_changed(context: Notice) -> ();
        on_custom_notification(notification: CustomNotification, context: Notice) -> ();
    }

    merge! {
        list_skills(LIST) -> ListSkillsResult;
        list_resources(method::ListResources::NAME) -> ListResourcesResult;
        list_resource_templates(method::ListTemplates::NAME) -> ListResourceTemplatesResult;
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.handler.get_tool(name)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.handler.supported_protocol_versions()
    }

    fn get_info(&self) -> ServerConfig {
        let mut info = self.handler.get_info();
        advertise(&mut info.capabilities);
        info
    }

    fn negotiate_initialize(
        &self,
        request: &InitializeRequestParams,
    ) -> McpResult<InitializeResult> {
        let mut result = self.handler.negotiate_initialize(request)?;
        advertise(&mut result.capabilities);
        Ok(result)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> McpResult<InitializeResult> {
        let mut result = self.handler.initialize(request, context).await?;
        advertise(&mut result.capabilities);
        Ok(result)
    }

    async fn discover(&self, context: Context) -> McpResult<DiscoverResult> {
        let mut result = self.handler.discover(context).await?;
        advertise(&mut result.capabilities);
        Ok(result)
    }

    async fn get_skill(
        &self,
        request: GetSkillRequestParams,
        context: Context,
    ) -> McpResult<GetSkillResult> {
        let (ours, uri) = (self.skills_for(&context.extensions), request.uri.clone());
        let theirs = || self.handler.get_skill(request, context);
        ours.or_theirs(&uri, ours.ask(GET, UriParams { uri: uri.clone() }), theirs).await
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> McpResult<ReadResourceResponse> {
        let (ours, uri) = (self.skills_for(&context.extensions), request.uri.clone());
        let read = async {
            ours.ask(READ, UriParams { uri: uri.clone() }).await.map(ReadResourceResponse::Complete)
        };
        ours.or_theirs(&uri, read, || self.handler.read_resource(request, context)).await
    }

    async fn read_resource_directory(
        &self,
        mut request: ReadResourceDirectoryRequestParams,
        context: Context,
    ) -> McpResult<ReadResourceDirectoryResult> {
        let (uri, cursor) = (request.uri.clone(), request.cursor.take());
        let ours = self.skills_for(&context.extensions);
        let theirs = |at| {
            request.cursor = at;
            self.handler.read_resource_directory(request, context)
        };
        ours.merged(DIRECTORY_READ, Some(uri), cursor, theirs).await
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> McpResult<CompleteResult> {
        let mut refusal = None;
        if matches!(&request.r#ref, Reference::Resource(it) if it.uri.starts_with(SCHEME)) {
            match self.skills_for(&context.extensions).ask(COMPLETE, &request).await {
                Err(error) if is_not_found(&error) => refusal = Some(error),
                answer => return answer,
            }
        }
        match self.handler.complete(request, context).await {
            // We declared the capability, so hosts now ask about the handler's prompts too.
            Err(error) if is_unimplemented(&error) => {
                refusal.map_or_else(|| Ok(CompleteResult::default()), Err)
            }
            answer => answer,
        }
    }

    /// rmcp also sends here a method that it knows, if the parameters do not fit.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> McpResult<CustomResult> {
        let ours = [LIST, GET, DIRECTORY_READ, READ, COMPLETE, method::ListResources::NAME];
        let ours = ours.into_iter().find(|method| *method == request.method);
        self.handler.on_custom_request(request, context).await.map_err(|error| match ours {
            Some(method) if is_unimplemented(&error) => {
                let advice = "this server speaks only the extension dialect of skills";
                ErrorData::invalid_params(format!("invalid params for `{method}`; {advice}"), None)
            }
            _ => error,
        })
    }

    async fn on_initialized(&self, context: Notice) {
        self.sessions.start(&context.peer, self.changes(&context.extensions));
        self.handler.on_initialized(context).await;
    }

    /// A `skill://` URI goes to the handler as well, since either may come to serve it.
    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> McpResult<()> {
        let is_ours = request.uri.starts_with(SCHEME);
        if is_ours {
            self.sessions.subscribe(&context.peer, request.uri.clone(), self.skills.limits())?;
        }
        let theirs = self.handler.subscribe(request, context).await;
        if is_ours { Ok(()) } else { theirs }
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        context: Context,
    ) -> McpResult<()> {
        let is_ours = request.uri.starts_with(SCHEME);
        self.sessions.unsubscribe(&context.peer, &request.uri);
        let theirs = self.handler.unsubscribe(request, context).await;
        if is_ours { Ok(()) } else { theirs }
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(follow::union(
            self.their_part(requested),
            follow::our_part(requested, self.skills.limits()),
        ))
    }

    /// The subscription ends when the handler ends it, if the handler has a part in it.
    async fn listen(&self, context: SubscriptionContext) -> McpResult<()> {
        let changes = self.changes(&context.request_context().extensions);
        let ours = follow::feed(context.sink().clone(), changes, self.skills.limits());
        let theirs = async {
            if self.their_part(context.requested()) != SubscriptionFilter::new() {
                return self.handler.listen(context).await;
            }
            context.cancelled().await;
            Ok(())
        };
        tokio::select! {
            end = theirs => end,
            never = ours => match never {},
        }
    }
}

impl<H: ServerHandler> WithSkills<H> {
    /// What rmcp would have acknowledged for the handler alone.
    fn their_part(&self, requested: &SubscriptionFilter) -> SubscriptionFilter {
        let accepted = self.handler.accepted_subscription_filter(requested).unwrap_or_default();
        requested.supported_by(&self.handler.get_info().capabilities).intersection(&accepted)
    }

    fn changes(&self, extensions: &Extensions) -> skillwire_server::ChangeFeed {
        self.skills.changes((self.identify)(extensions))
    }
}
