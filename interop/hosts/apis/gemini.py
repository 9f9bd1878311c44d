"""Google's Gemini API."""

import json

from hosts.apis.base import Api, Call, Json, text_of


class Gemini(Api):
    def is_turn(self, path: str, request: Json) -> bool:
        return ":streamGenerateContent" in path and bool(request.get("tools"))

    def tools(self, request: Json) -> list[str]:
        groups = request["tools"]
        return [tool["name"] for group in groups for tool in group.get("functionDeclarations", [])]

    def last_result(self, request: Json) -> str:
        parts = [part for content in request["contents"] for part in content["parts"]]
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        return text_of(results[-1]["response"])

    def stream(self, answer: Call | str, answer_id: str) -> str:
        return f"data: {json.dumps(response(answer))}\n\n"

    def reply(self, text: str) -> Json:
        return response(text)


def response(answer: Call | str) -> Json:
    part: Json
    if isinstance(answer, Call):
        part = {"functionCall": {"name": answer.tool, "args": answer.arguments}}
    else:
        part = {"text": answer}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }
