"""The reviewer's side of a real server, and ways to run an agent beside the test."""

import re
import threading
from concurrent.futures import Future

import httpx
from django.db import connection

from runs.models import Action, Agent, Decision, Event, Run
from tests.support.cast import EVIDENCE, Panel
from tests.support.processes import ROOT, eventually


class Desk:
    def __init__(self, url, key, reviewer):
        self.url, self.key, self._reviewer = url, key, reviewer

    def holds(self, count):
        eventually(lambda: Action.objects.filter(status="held").count() == count, seconds=120)
        return list(Action.objects.filter(status="held").order_by("number"))

    def held(self):
        return self.holds(1)[0]

    def decide(self, action, choice, note=""):
        """Over HTTP: the server would notice a change in the database only at its next re-read."""
        path, panel, csrf = f"/actions/{action.pk}/decide/", Panel(self._reviewer), "c" * 32
        headers = EVIDENCE | {"X-Presence-Token": panel.token(path), "X-CSRFToken": csrf}
        headers["Cookie"] = f"sessionid={panel.session.session_key}; csrftoken={csrf}"
        form = {"choice": choice, "digest": action.digest, "note": note}
        reply = httpx.post(self.url + path, data=form, headers=headers, verify=False, timeout=60)
        assert Decision.objects.filter(action=action, choice=choice).exists(), reply.text

    def run(self):
        return Run.objects.get()

    def actions(self):
        return list(Action.objects.select_related("run").order_by("run", "number"))

    def events(self):
        return list(Event.objects.order_by("run", "seq"))

    def tree(self):
        return [(one.label or one.name, one.parent, one.spawned_by) for one in Agent.objects.order_by("pk")]

    def blind_spots(self):
        return [(action.tool, action.blind_spot) for action in self.actions() if action.blind_spot]


def in_background(work, *arguments, **keywords):
    """In a thread that cannot keep a failed test from ending."""
    future = Future()

    def run():
        try:
            future.set_result(work(*arguments, **keywords))
        except BaseException as error:
            future.set_exception(error)
        finally:
            connection.close()

    threading.Thread(target=run, daemon=True).start()
    return future


def code_block(page, language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[number]


def example(page, number=0):
    """Runs a page's example as it is printed."""
    names = {"__name__": "__main__"}
    exec(compile(code_block(page, "python", number), page, "exec"), names)
    return names
