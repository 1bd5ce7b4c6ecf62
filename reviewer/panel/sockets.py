"""The panel's one socket. It says which topics changed, and the page fetches the fragments that show them."""

import asyncio
import time
from typing import Any
from urllib.parse import urlsplit

from channels.auth import get_user
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore

from reviewer.hub import EVERYTHING, Listener, hub

PATH = "/ws/"
RECHECK_SECONDS = 5
PACE_SECONDS = 0.05


class Changes(AsyncJsonWebsocketConsumer):
    # Announcements come through the hub.
    channel_layer_alias = "none"
    pump: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        user = await self._user() if self.scope["path"] == PATH and self._same_origin() else None
        if user is None:
            await self.close()
        else:
            await self.accept()
            self.pump = asyncio.create_task(self._pump(user))

    async def disconnect(self, code: int) -> None:
        if self.pump:
            self.pump.cancel()

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Nothing can be done through the socket."""

    def _same_origin(self) -> bool:
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        origin = headers.get(b"origin", "")
        return bool(origin) and (origin == settings.PUBLIC_URL or urlsplit(origin).netloc == headers.get(b"host"))

    async def _user(self) -> tuple[int, str] | None:
        """Read afresh, so that signing out, deactivation and a change of role all show."""
        session = SessionStore(self.scope["cookies"].get(settings.SESSION_COOKIE_NAME))
        user = await get_user({"session": session})
        return (user.pk, user.role) if user.is_authenticated else None

    async def _pump(self, user: tuple[int, str]) -> None:
        listener, checked = Listener(), time.monotonic()
        try:
            with hub.listening(listener, EVERYTHING):
                # The page refreshes everything on this, to catch what changed before the socket opened.
                await self.send_json([EVERYTHING])
                while True:
                    topics = await listener.next(RECHECK_SECONDS)
                    if f"user:{user[0]}" in topics or time.monotonic() - checked >= RECHECK_SECONDS:
                        checked = time.monotonic()
                        if await self._user() != user:
                            return await self.close(4403)
                    if topics:
                        await self.send_json(list(topics))
                        await asyncio.sleep(PACE_SECONDS)
        except Exception:
            await self.close(1011)


sockets = CookieMiddleware(Changes.as_asgi())
