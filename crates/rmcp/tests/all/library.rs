//! A handler with its own tools, prompts, resources in pages, completions, skills and subscriptions.

use rmcp::{
    ErrorData, RoleServer,
    service::{RequestContext, SubscriptionContext},
};

use crate::*;

type Context = RequestContext<RoleServer>;
type Paging = Option<PaginatedRequestParams>;
type Answer<T> = Result<T, ErrorData>;

pub(crate) struct Library;

fn skill(name: &str) -> Value {
    let frontmatter = json!({"name": name, "description": "The library's."});
    json!({"uri": format!("skill://{name}/SKILL.md"), "frontmatter": frontmatter, "resources": "dynamic"})
}

impl ServerHandler for Library {
    fn get_info(&self) -> ServerConfig {
        let capabilities = json!({
            "tools": {"listChanged": true}, "prompts": {}, "completions": {}, "logging": {},
            "resources": {"subscribe": true},
            "extensions": {SKILLS_EXTENSION_ID: {"directoryRead": true}},
        });
        ServerConfig::new(from(capabilities))
            .with_server_info(Implementation::new("library", "2.0.0"))
            .with_instructions("Be quiet.")
    }

    async fn list_tools(&self, _: Paging, _: Context) -> Answer<ListToolsResult> {
        Ok(from(json!({"tools": [{"name": "lend", "inputSchema": {"type": "object"}}]})))
    }

    async fn call_tool(&self, call: CallToolRequestParams, _: Context) -> Answer<CallToolResponse> {
        Ok(from::<CallToolResult>(json!({"content": [{"type": "text", "text": call.name}]})).into())
    }

    async fn list_prompts(&self, _: Paging, _: Context) -> Answer<ListPromptsResult> {
        Ok(from(json!({"prompts": [{"name": "review"}]})))
    }

    async fn get_prompt(&self, _: GetPromptRequestParams, _: Context) -> Answer<GetPromptResponse> {
        Ok(from::<GetPromptResult>(json!({"description": "A review", "messages": []})).into())
    }

    async fn set_level(&self, _: SetLevelRequestParams, _: Context) -> Answer<()> {
        Ok(())
    }

    async fn on_custom_request(&self, request: CustomRequest, _: Context) -> Answer<CustomResult> {
        Ok(CustomResult(json!({"echo": request.method})))
    }

    /// Three pages of one book each, and on the last a file that is in the way of a skill.
    async fn list_resources(&self, paging: Paging, _: Context) -> Answer<ListResourcesResult> {
        let n: u8 = paging.and_then(|paging| paging.cursor).map_or(1, |at| at.parse().unwrap());
        let book = json!({"uri": format!("book://{n}"), "name": "book"});
        Ok(from(match n {
            3 => json!({"resources": [book, {"uri": "skill://tea/old.md", "name": "old"}]}),
            _ => json!({"resources": [book], "nextCursor": (n + 1).to_string()}),
        }))
    }

    async fn list_resource_templates(
        &self,
        _: Paging,
        _: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        Ok(from(json!({"resourceTemplates": [{"uriTemplate": "book://{n}", "name": "book"}]})))
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        _: Context,
    ) -> Answer<ReadResourceResponse> {
        if read.uri == "book://lost" {
            return Err(ErrorData::resource_not_found("it is lost", None));
        }
        Ok(from::<ReadResourceResult>(json!({"contents": [{"uri": read.uri, "text": "Once."}]}))
            .into())
    }

    async fn complete(&self, _: CompleteRequestParams, _: Context) -> Answer<CompleteResult> {
        Ok(from(json!({"completion": {"values": ["1", "2", "3"]}})))
    }

    async fn list_skills(&self, _: Paging, _: Context) -> Answer<ListSkillsResult> {
        Ok(from(json!({"skills": [skill("shelving"), skill("tea")]})))
    }

    async fn get_skill(&self, get: GetSkillRequestParams, _: Context) -> Answer<GetSkillResult> {
        Ok(from(json!({"skill": skill(skill_name_from_uri(&get.uri).unwrap())})))
    }

    async fn read_resource_directory(
        &self,
        read: ReadResourceDirectoryRequestParams,
        _: Context,
    ) -> Answer<ReadResourceDirectoryResult> {
        match read.uri.as_str() {
            "skill://shelving" => Ok(from(
                json!({"resources": [{"uri": "skill://shelving/SKILL.md", "name": "shelving"}]}),
            )),
            _ => Err(ErrorData::invalid_params("no such directory", None)),
        }
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Answer<()> {
        if !request.uri.starts_with("book://") {
            return Err(ErrorData::invalid_params("only books", None));
        }
        let updated = ResourceUpdatedNotificationParam::new(request.uri);
        context.peer.notify_resource_updated(updated).await.unwrap();
        Ok(())
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(
            SubscriptionFilter::builder()
                .tools_list_changed()
                .resource_subscription("book://1")
                .build(),
        )
    }

    async fn listen(&self, context: SubscriptionContext) -> Answer<()> {
        context.sink().notify_resource_updated("book://1").await.unwrap();
        context.cancelled().await;
        Ok(())
    }
}
