"""A model on loopback that records each request, and answers with what it is handed."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue

from hosts.apis.base import Api, Call, Json


class Model(ThreadingHTTPServer):
    """Puts each turn's request in `turns`, and keeps the host waiting for one of `answers`."""

    def __init__(self, api: Api, records: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.api = api
        self.records = records
        self.numbers = itertools.count(1)
        self.turns: Queue[Json] = Queue()
        self.answers: Queue[Call | str] = Queue()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        model = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        number = next(model.numbers)
        is_turn = model.api.is_turn(self.path, request)
        record = model.records / f"{number:02}-{'turn' if is_turn else 'aside'}.json"
        record.write_text(json.dumps(request, indent=2, ensure_ascii=False), encoding="utf-8")

        answer: Call | str = "OK"
        if is_turn:
            model.turns.put(request)
            answer = model.answers.get()
        if request.get("stream") or "alt=sse" in self.path:
            self.respond("text/event-stream", model.api.stream(answer, f"call_{number}"))
        else:
            self.respond("application/json", json.dumps(model.api.reply("OK")))

    def respond(self, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, since the requests are recorded."""
