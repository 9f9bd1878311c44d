"""What the scripted model needs to know of an API."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """The model's call of a tool, under the name that the host gave the tool."""

    tool: str
    arguments: Json


class Api(ABC):
    """Reads a host's requests, and writes the model's answers."""

    @abstractmethod
    def is_turn(self, path: str, request: Json) -> bool:
        """Whether the request continues the conversation, unlike one for a title, say."""

    @abstractmethod
    def tools(self, request: Json) -> list[str]:
        """The names of the tools that the model may call."""

    @abstractmethod
    def last_result(self, request: Json) -> str:
        """The result of the latest call, as the model sees it."""

    @abstractmethod
    def stream(self, answer: Call | str, answer_id: str) -> str:
        """The server-sent events that carry a call, or a final text."""

    def reply(self, text: str) -> Json:
        """The answer to a request that is not streamed."""
        return {}


def named_events(events: list[Json]) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def text_of(value: object) -> str:
    """Every string in a JSON value, one after another."""
    if isinstance(value, dict):
        return text_of(list(value.values()))
    if isinstance(value, list):
        return "\n".join(text_of(item) for item in value)
    return value if isinstance(value, str) else ""


def content_text(content: str | list[Json]) -> str:
    """The text of content that is either a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content)
