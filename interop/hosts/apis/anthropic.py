"""Anthropic's Messages API."""

import json

from hosts.apis.base import Api, Call, Json, content_text, named_events


class Messages(Api):
    def is_turn(self, path: str, request: Json) -> bool:
        return "count_tokens" not in path and bool(request.get("tools"))

    def tools(self, request: Json) -> list[str]:
        return [tool["name"] for tool in request["tools"]]

    def last_result(self, request: Json) -> str:
        results = [
            block
            for message in request["messages"]
            if isinstance(message["content"], list)
            for block in message["content"]
            if block["type"] == "tool_result"
        ]
        return content_text(results[-1]["content"])

    def stream(self, answer: Call | str, answer_id: str) -> str:
        block: Json
        if isinstance(answer, Call):
            block = {"type": "tool_use", "id": answer_id, "name": answer.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
            stop = "tool_use"
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": answer}
            stop = "end_turn"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"msg_{answer_id}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": usage,
        }
        return named_events(
            [
                {"type": "message_start", "message": message},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
                {"type": "message_stop"},
            ]
        )
