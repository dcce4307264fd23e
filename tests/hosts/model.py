"""A scripted model behind the four APIs that the hosts speak."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

SUMMARY = "All that went before was routine."
_ASKS_FOR_A_SUMMARY = r"(?i)(?:create|write|provide) an? [\w ]{0,30}summary"
_numbers = count(1)


class Call(NamedTuple):
    """`arguments` is text for a free-form tool. `tokens` is how full it says its context is."""

    tool: str
    arguments: dict | str
    namespace: str | None = None
    tokens: int = 50


class Model(ThreadingHTTPServer):
    """Makes the next of its `moves` for each request that offers tools, and then says "Done."

    A move is text, a Call, or a function that gives one when its turn comes. A request that has
    `task` but not `prompt` is a subagent's.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.expect("", [])
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def expect(self, prompt, moves, task=None):
        self._prompt, self._moves, self._task = prompt[:30], list(moves), task
        self.received, self.received_by_subagent = [], []

    def move_for(self, request):
        text = json.dumps(request, ensure_ascii=False)
        history = request.get("messages") or request.get("input") or request.get("contents")
        if re.search(_ASKS_FOR_A_SUMMARY, json.dumps(history[-2:])):
            return f"<summary>{SUMMARY}</summary>"
        if not _offers_tools(request):
            return "Done."
        if self._task and self._task in text and self._prompt not in text:
            self.received_by_subagent.append(text)
            return "Done."
        self.received.append(text)
        move = self._moves.pop(0) if self._moves else "Done."
        return move() if callable(move) else move


def _offers_tools(request):
    """Titles and summaries are asked for without any."""
    tools = [each for each in request.get("tools") or () if each != {"functionDeclarations": []}]
    return bool(tools) or "additional_tools" in json.dumps(request.get("input"))


class _Request(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        endpoint = self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]
        if endpoint not in _APIS:
            return self.send_error(404)
        move = self.server.move_for(request)
        whole, events = _APIS[endpoint](move, getattr(move, "tokens", 50), f"n{next(_numbers)}")
        if request.get("stream") or endpoint.startswith("stream"):
            return self._reply("text/event-stream", "".join(map(_as_event, events)))
        return self._reply("application/json", json.dumps(whole))

    def _reply(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def _as_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _anthropic_messages(move, tokens, number):
    if isinstance(move, Call):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": move.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": move}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    ending = {"stop_reason": "tool_use" if isinstance(move, Call) else "end_turn"}
    message = {"id": number, "type": "message", "role": "assistant", "model": "mock"}
    return {**message, **ending, "usage": usage, "content": [{"type": "text", "text": move}]}, [
        {"type": "message_start", "message": {**message, "usage": usage, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai_responses(move, tokens, number):
    if not isinstance(move, Call):
        content = [{"type": "output_text", "text": move}]
        item = {"type": "message", "id": number, "role": "assistant", "content": content}
    elif isinstance(move.arguments, str):
        item = {"type": "custom_tool_call", "input": move.arguments}
    else:
        item = {"type": "function_call", "arguments": json.dumps(move.arguments)}
    if isinstance(move, Call):
        item |= {"call_id": number, "name": move.tool, "namespace": move.namespace}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    response = {"id": number, "usage": usage, "output": [item]}
    return response, [
        {"type": "response.created", "response": {"id": number}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]


def _openai_chat(move, tokens, number):
    message, reason = {"role": "assistant", "content": move}, "stop"
    if isinstance(move, Call):
        function = {"name": move.tool, "arguments": json.dumps(move.arguments)}
        call = {"index": 0, "id": number, "type": "function", "function": function}
        message, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    head = {"id": number, "created": 1, "model": "mock"}
    chunk = {**head, "object": "chat.completion.chunk"}
    choice = {"index": 0, "finish_reason": reason}
    return {**head, "usage": usage, "choices": [{**choice, "message": message}]}, [
        {**chunk, "choices": [{"index": 0, "delta": message}]},
        {**chunk, "usage": usage, "choices": [{**choice, "delta": {}}]},
        "[DONE]",
    ]


def _gemini(move, tokens, number):
    part = {"text": move}
    if isinstance(move, Call):
        part = {"functionCall": {"name": move.tool, "args": move.arguments}}
    reply = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": tokens, "totalTokenCount": tokens + 1},
    }
    return reply, [reply]


_APIS = {
    "messages": _anthropic_messages,
    "responses": _openai_responses,
    "completions": _openai_chat,
    "generateContent": _gemini,
    "streamGenerateContent": _gemini,
}
