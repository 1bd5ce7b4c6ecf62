"""What `serve` prints."""

from django.conf import settings

from reviewer.accounts.models import User
from reviewer.accounts.people import first_admin, issue_link
from runs.actors import CONSOLE


def welcome(base_url: str) -> str:
    lines = [f"Pausegate is at {base_url} (presence level: {settings.PRESENCE})."]
    if settings.DEMO or not User.objects.exclude(last_login=None).exists():
        lines += ["Sign in with this one-time link:", f"  {base_url}{issue_link(CONSOLE, first_admin())}"]
    return "\n".join(lines)
