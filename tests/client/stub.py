"""A server that misbehaves on cue, for the faults that the real one cannot be made to show."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP = object()


def answer(status, **facts):
    return 200, {"id": "a1", "status": status, **facts}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, sent = self.path.removeprefix("/api/v1/"), json.loads(body or "null")
        self.server.requests.append((path, sent))
        reply = self.server.reply(path, sent)
        if reply is HANG_UP:
            return
        status, content, *headers = reply
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(data))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Stub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.script(answer("allowed"))

    def script(self, *replies):
        """In order; the last one repeats."""
        left = list(replies)
        self.reply = lambda path, body: left.pop(0) if len(left) > 1 else left[0]

    def sent(self, field):
        return [item for _, body in self.requests for item in (body or {}).get(field, ())]

    def handle_error(self, *_):
        pass


@contextmanager
def serving():
    with Stub() as stub:
        threading.Thread(target=stub.serve_forever, args=(0.01,), daemon=True).start()
        yield stub
        stub.shutdown()
