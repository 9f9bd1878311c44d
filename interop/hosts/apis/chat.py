"""OpenAI's Chat Completions API."""

import json

from hosts.apis.base import Api, Call, Json, content_text


class ChatCompletions(Api):
    def is_turn(self, path: str, request: Json) -> bool:
        return bool(request.get("tools"))

    def tools(self, request: Json) -> list[str]:
        return [tool["function"]["name"] for tool in request["tools"]]

    def last_result(self, request: Json) -> str:
        results = [message for message in request["messages"] if message["role"] == "tool"]
        return content_text(results[-1]["content"])

    def stream(self, answer: Call | str, answer_id: str) -> str:
        delta: Json = {"role": "assistant"}
        if isinstance(answer, Call):
            function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
            call = {"index": 0, "id": answer_id, "type": "function", "function": function}
            delta["tool_calls"] = [call]
            finish = "tool_calls"
        else:
            delta["content"] = answer
            finish = "stop"
        chunk = {
            "id": answer_id,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
