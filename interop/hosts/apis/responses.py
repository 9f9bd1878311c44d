"""OpenAI's Responses API."""

import json

from hosts.apis.base import Api, Call, Json, content_text, named_events


class Responses(Api):
    """A tool in a namespace is named NAMESPACE.TOOL here."""

    def is_turn(self, path: str, request: Json) -> bool:
        return path.endswith("/responses")

    def tools(self, request: Json) -> list[str]:
        tools = list(request.get("tools", []))
        # Tools that a search has found are in the conversation, and not in the request's list.
        for item in request["input"]:
            tools += item.get("tools", [])
        names = []
        for tool in tools:
            if tool["type"] == "namespace":
                names += [f"{tool['name']}.{member['name']}" for member in tool["tools"]]
            else:
                names.append(tool.get("name", tool["type"]))
        return names

    def last_result(self, request: Json) -> str:
        last = [item for item in request["input"] if item.get("type", "").endswith("_output")][-1]
        return content_text(last["output"]) if "output" in last else json.dumps(last["tools"])

    def stream(self, answer: Call | str, answer_id: str) -> str:
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return named_events(
            [
                {"type": "response.created", "response": {"id": answer_id}},
                {"type": "response.output_item.done", "item": output_item(answer, answer_id)},
                {"type": "response.completed", "response": {"id": answer_id, "usage": usage}},
            ]
        )


def output_item(answer: Call | str, answer_id: str) -> Json:
    if isinstance(answer, str):
        content = [{"type": "output_text", "text": answer}]
        return {"type": "message", "role": "assistant", "id": answer_id, "content": content}
    if answer.tool == "tool_search":
        return {
            "type": "tool_search_call",
            "call_id": answer_id,
            "execution": "client",
            "arguments": answer.arguments,
        }
    namespace, _, name = answer.tool.rpartition(".")
    return {
        "type": "function_call",
        "call_id": answer_id,
        "namespace": namespace or None,
        "name": name,
        "arguments": json.dumps(answer.arguments),
    }
