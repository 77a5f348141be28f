"""A language server with one fault, named by its first argument."""

import json
import subprocess
import sys
import time

fault = sys.argv[1]
has_seen_edit = False


def receive():
    length = 0
    while (line := sys.stdin.buffer.readline().strip()) != b"":
        length = int(line.split(b":")[1])
    return json.loads(sys.stdin.buffer.read(length)) if length else sys.exit()


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message})
    print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", flush=True)


def answer_pull(request):
    if fault == "crash":
        sys.exit("out of cheese")
    elif fault == "quit":
        sys.exit(0)
    elif fault == "hang":
        with open("helper.pid", "w") as file:
            print(subprocess.Popen(["sleep", "600"]).pid, file=file)
        time.sleep(600)
    elif fault == "chatter":
        while True:
            send(method="window/logMessage", params={"type": 3, "message": "soon"})
            time.sleep(0.2)
    elif fault == "garbage":
        print("Content-Length: 5\r\n\r\n<xml>", end="", flush=True)
    elif fault == "flood":
        while True:
            print("y" * 999)
    elif fault == "refuse-later" and not has_seen_edit:
        send(id=request["id"], result={"kind": "full", "items": []})
    elif fault.startswith("refuse"):
        send(id=request["id"], error={"code": -32603, "message": "internal error"})
    elif fault == "null":
        send(id=request["id"], result=None)


def publish(uri, *messages):
    start = {"line": 0, "character": 0}
    found = [{"range": {"start": start, "end": start}, "message": each} for each in messages]
    send(method="textDocument/publishDiagnostics", params={"uri": uri, "diagnostics": found})


def push_late(uri):
    """Says that all is well, and only then does the work."""
    send(method="$/progress", params={"token": 1, "value": {"kind": "begin", "title": ""}})
    publish(uri)
    time.sleep(0.5)
    publish(uri, "found late")
    send(method="$/progress", params={"token": 1, "value": {"kind": "end"}})


while True:
    message = receive()
    if message.get("method") == "initialize":
        pulls = {} if fault in ("late", "mute") else {"diagnosticProvider": {}}
        send(id=message["id"], result={"capabilities": pulls})
    elif message.get("method") == "textDocument/didOpen" and fault == "late":
        push_late(message["params"]["textDocument"]["uri"])
    elif message.get("method") == "textDocument/didChange":
        has_seen_edit = True
    elif message.get("method") == "textDocument/documentSymbol":
        send(id=message["id"], result=[])
    elif message.get("method") == "textDocument/diagnostic":
        answer_pull(message)
