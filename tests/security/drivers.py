"""Ways to reach a test's own server other than a person's plain browser."""

import asyncio
import os
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx

from tests.support.cast import EVIDENCE, Panel
from tests.support.needs import program


class CopiedCookie:
    """An HTTP client with a user's session. It reads the tokens off a page, and forges the rest of the evidence."""

    def __init__(self, server, user):
        self.server, self.session = server, Panel(user).session.session_key

    def post(self, page, path, data=None, headers=None):
        with httpx.Client(base_url=self.server.url, cookies={"sessionid": self.session}, verify=False) as client:
            html = client.get(page).text
            tokens = {
                "X-CSRFToken": re.search(r'name="csrf-token" content="(\w+)"', html)[1],
                "X-Presence-Token": re.search(f'hx-post="{path}" data-token="([^"]+)"', html)[1],
            }
            return client.post(path, data=data, headers={**tokens, **(EVIDENCE if headers is None else headers)})


class VirtualAuthenticator:
    """Chromium's own, which answers every prompt that it has a passkey for."""

    def __init__(self, page, device=None, transport="internal"):
        self.devtools = page.context.new_cdp_session(page)
        self.devtools.send("WebAuthn.enable")
        abilities = dict.fromkeys(["hasResidentKey", "hasUserVerification", "isUserVerified"], True)
        options = {"protocol": "ctap2", "transport": transport, **abilities}
        self.named = self.devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
        if device:
            self.send("addCredential", credential=device.for_devtools())

    def send(self, method, **parameters):
        return self.devtools.send(f"WebAuthn.{method}", {**self.named, **parameters})


@contextmanager
def own_display():
    """The environment for a new Xvfb, so that xdotool can reach no other screen."""
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as xvfb:
        try:
            env = {name: value for name, value in os.environ.items() if name != "WAYLAND_DISPLAY"}
            yield {**env, "DISPLAY": f":{int(xvfb.stdout.readline())}"}
        finally:
            xvfb.terminate()


def certificate(folder):
    key, cert = folder / "key.pem", folder / "cert.pem"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test"]
    subprocess.run([program("openssl"), *request, "-keyout", key, "-out", cert], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    return context


class Forwarder:
    """Passes bytes from one loopback port to another, as `ssh -L` does. With `tls`, it ends TLS first.

    With `headers`, those replace each request's Host line, as a reverse proxy's do.
    """

    def __init__(self, port, to, tls=None):
        self.port, self.to, self.tls, self.headers = port, to, tls, b""

    def __enter__(self):
        listening = threading.Event()
        self.thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)), daemon=True)
        self.thread.start()
        assert listening.wait(30)
        return self

    def __exit__(self, *_):
        self.loop.call_soon_threadsafe(self.stop.set)
        self.thread.join()

    async def _serve(self, listening):
        self.loop, self.stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._join, "127.0.0.1", self.port, ssl=self.tls)
        listening.set()
        await self.stop.wait()
        server.close()

    async def _join(self, reader, writer):
        with suppress(asyncio.CancelledError):
            replies, requests = await asyncio.open_connection("127.0.0.1", self.to)
            await asyncio.gather(self._pipe(reader, requests), self._pipe(replies, writer))

    async def _pipe(self, reader, writer):
        try:
            with suppress(OSError):
                while data := await reader.read(65536):
                    writer.write(re.sub(rb"(?<=\r\n)Host: [^\r]+", self.headers, data) if self.headers else data)
                    await writer.drain()
        finally:
            # A page that reconnects as the forwarder stops leaves a pipe that outlives the loop.
            if not self.loop.is_closed():
                writer.close()
