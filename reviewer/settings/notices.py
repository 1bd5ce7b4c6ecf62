import re
from datetime import timedelta

from django.core.exceptions import ImproperlyConfigured

from reviewer.settings.base import env

# A comma also separates the recipients inside one URL, so only a comma before a scheme ends it.
NOTIFY_URLS = list(
    dict.fromkeys(
        filter(None, re.split(r"[\s,]*\s[\s,]*|,+(?=\w+://|$)", env.str("PAUSEGATE_NOTIFY_URLS", default="")))
    )
)

minutes = env.str("PAUSEGATE_NOTIFY_AFTER_MINUTES", default="").strip() or "15"
if not re.fullmatch(r"[0-9]{1,6}", minutes):
    raise ImproperlyConfigured(f"PAUSEGATE_NOTIFY_AFTER_MINUTES must be a whole number, not {minutes!r}.")
NOTIFY_AFTER = timedelta(minutes=int(minutes))
