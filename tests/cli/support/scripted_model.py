"""Serves a scripted model on loopback while one command runs.

    scripted_model.py CLIENTS_PATH LOG COMMAND... < script.json

It is started in a new network namespace, with an empty HOME and no inherited variables. Each step
of the script is {"say": text}, {"run": command}, {"write": path, "content": text}, or
{"refuse": status}, which answers with that HTTP error.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

script = json.load(sys.stdin)
shown = []


def texts(value):
    if isinstance(value, str):
        return [value]
    children = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    )
    return [text for child in children for text in texts(child)]


def tool_call(step, shell, writer):
    if "tool" in step:
        return step["tool"], step["input"]
    if "run" in step:
        return shell, {"command": step["run"]}
    return writer, {"file_path": step.get("write"), "content": step.get("content")}


def for_claude(step, number):
    if "say" in step:
        opening = {"type": "text", "text": ""}
        piece = {"type": "text_delta", "text": step["say"]}
    else:
        name, call = tool_call(step, "Bash", "Write")
        opening = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        piece = {"type": "input_json_delta", "partial_json": json.dumps(call)}
    usage = {"input_tokens": 100, "output_tokens": 5}
    header = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    yield "message_start", {"message": {**header, "content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": opening}
    yield "content_block_delta", {"index": 0, "delta": piece}
    yield "content_block_stop", {"index": 0}
    reason = "end_turn" if "say" in step else "tool_use"
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def for_codex(step, number):
    if "say" in step:
        content = [{"type": "output_text", "text": step["say"]}]
        item = {"type": "message", "role": "assistant", "id": f"m{number}", "content": content}
    elif "run" in step:
        item = {"type": "function_call", "name": "exec_command", "call_id": f"c{number}"}
        item["arguments"] = json.dumps({"cmd": step["run"], "login": False})
    else:
        added = ["+" + line for line in step["content"].splitlines()]
        lines = ["*** Begin Patch", f"*** Add File: {step['write']}", *added, "*** End Patch", ""]
        item = {"type": "custom_tool_call", "name": "apply_patch", "input": "\n".join(lines)}
        item["call_id"] = f"c{number}"
    response = {"id": f"r{number}"}
    yield "response.created", {"response": response}
    yield "response.output_item.done", {"item": item}
    usage = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}
    yield "response.completed", {"response": {**response, "usage": usage}}


def for_gemini(step):
    name, call = tool_call(step, "run_shell_command", "write_file")
    part = {"functionCall": {"name": name, "args": call}}
    content = {"role": "model", "parts": [{"text": step["say"]} if "say" in step else part]}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 5, "totalTokenCount": 105}
    return {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


def chat_tool_call(step, request):
    """Each client that speaks OpenAI's chat completions is known by the tools that it offers."""
    offered = {tool.get("function", {}).get("name") for tool in request["tools"]}
    path, content = step.get("write"), step.get("content")
    if "tool" in step:
        return next(name for name in offered if name.endswith(step["tool"])), step["input"]
    if "write_file" in offered:
        return tool_call(step, "run_shell_command", "write_file")
    if "run" in step:
        return "bash", {"command": step["run"], "description": "Run it"}
    if "write" in offered:
        return "write", {"filePath": path, "content": content}
    if Path(path).exists():
        return "edit", {"path": path, "old_str": Path(path).read_text(), "new_str": content}
    return "create", {"path": path, "file_text": content}


def for_chat(step, number, request):
    message = {"role": "assistant", "content": step.get("say")}
    if "say" not in step:
        name, call = chat_tool_call(step, request)
        function = {"name": name, "arguments": json.dumps(call)}
        message["tool_calls"] = [
            {"index": 0, "id": f"c{number}", "type": "function", "function": function}
        ]
    reason = "stop" if "say" in step else "tool_calls"
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}
    header = {"id": f"r{number}", "created": 1, "model": "scripted"}
    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": reason}
        whole = {**header, "object": "chat.completion", "choices": [choice], "usage": usage}
        return json.dumps(whole), "application/json"
    header["object"] = "chat.completion.chunk"
    chunks = [
        {**header, "choices": [{"index": 0, "delta": message}]},
        {**header, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]
    frames = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks]
    return "".join(frames) + "data: [DONE]\n\n", "text/event-stream"


class Model(BaseHTTPRequestHandler):
    def answer(self, body, kind="application/json", status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.answer('{"data": [], "models": []}')

    do_HEAD = do_GET

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if "count" in self.path:
            return self.answer('{"input_tokens": 1, "totalTokens": 1}')
        # A question on the side, such as for a title, offers no tools and takes no step.
        step = {"say": "{}"}
        is_turn = (
            request.get("tools") or "responses" in self.path or request.get("model") == "aider"
        )
        # Qwen Code's keeper of memories has tools, and is on the side too.
        if is_turn and "memory extraction subagent" not in str(request.get("messages", [])[:1]):
            said = [request.get(key) for key in ("messages", "input", "contents")]
            shown.append("\n".join(texts(said)))
            step = script.pop(0) if script else {"say": "Done."}
        if "refuse" in step:
            error = {"type": "rate_limit_error", "code": step["refuse"], "message": "Slow down."}
            if step["refuse"] == 401:
                error.update(type="authentication_error", message="That key is wrong.")
            return self.answer(json.dumps({"type": "error", "error": error}), status=step["refuse"])
        if "chat/completions" in self.path:
            return self.answer(*for_chat(step, len(shown), request))
        if "enerateContent" in self.path:
            reply = json.dumps(for_gemini(step))
            if "stream" not in self.path:
                return self.answer(reply)
            return self.answer(f"data: {reply}\n\n", "text/event-stream")
        events = (for_codex if "responses" in self.path else for_claude)(step, len(shown))
        frames = (f"event: {n}\ndata: {json.dumps({'type': n, **data})}\n\n" for n, data in events)
        self.answer("".join(frames), "text/event-stream")

    def log_message(self, *_):
        pass


def raise_loopback():
    set_flags, up = 0x8914, 0x1
    fcntl.ioctl(socket.socket(), set_flags, struct.pack("16sH22x", b"lo", up))


def point_clients_at(url):
    home = Path(os.environ["HOME"])
    codex = [
        'model = "gpt-5.5"',
        'model_provider = "scripted"',
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "features = {plugins = false, apps = false}",
        f'projects."{os.getcwd()}".trust_level = "trusted"',
        "[model_providers.scripted]",
        'name = "scripted"',
        f'base_url = "{url}/v1"',
        'env_key = "SCRIPTED_KEY"',
        'wire_api = "responses"',
    ]
    gemini = {
        "model": {"name": "gemini-2.5-flash"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    files = {".codex/config.toml": "\n".join(codex), ".gemini/settings.json": json.dumps(gemini)}
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    os.environ.update(dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], url))
    os.environ.update(
        dict.fromkeys(["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "SCRIPTED_KEY"], "dummy")
    )
    os.environ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    os.environ["CLAUDE_CODE_MAX_RETRIES"] = "0"


def point_chat_clients_at(url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": url, "apiKey": "dummy"},
        "models": {"scripted": {}},
    }
    opencode = {"provider": {"scripted": provider}, "model": "scripted/scripted"}
    os.environ.update(
        OPENAI_BASE_URL=url,
        OPENAI_API_BASE=url,
        OPENAI_API_KEY="dummy",
        OPENAI_MODEL="scripted",
        COPILOT_OFFLINE="true",
        COPILOT_PROVIDER_BASE_URL=url,
        COPILOT_PROVIDER_TYPE="openai",
        COPILOT_MODEL="scripted",
        GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS="true",
        OPENCODE_CONFIG_CONTENT=json.dumps(opencode),
        OPENCODE_DISABLE_MODELS_FETCH="true",
        OPENCODE_DISABLE_AUTOUPDATE="true",
        OPENCODE_DISABLE_LSP_DOWNLOAD="true",
        npm_config_offline="true",
        npm_config_fetch_retries="0",
        AIDER_MODEL="openai/aider",
        AIDER_EDIT_FORMAT="whole",
        AIDER_CHECK_UPDATE="false",
        AIDER_ANALYTICS="false",
        LITELLM_LOCAL_MODEL_COST_MAP="true",
    )


raise_loopback()
server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
point_clients_at(f"http://127.0.0.1:{server.server_port}")
point_chat_clients_at(f"http://127.0.0.1:{server.server_port}/v1")
os.environ["PATH"] = f"{sys.argv[1]}:{os.environ['PATH']}"
ended = subprocess.run(sys.argv[3:], stdin=subprocess.DEVNULL, timeout=300)
Path(sys.argv[2]).write_text(json.dumps(shown))
sys.exit(ended.returncode)
