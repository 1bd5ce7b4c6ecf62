import os
import sys


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewer.settings")
    # The demo has a database of its own, which must be chosen before the settings load.
    if sys.argv[1:2] == ["serve"] and "--demo" in sys.argv:
        os.environ["PAUSEGATE_DEMO"] = "1"

    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        __import__(os.environ["DJANGO_SETTINGS_MODULE"])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    execute_from_command_line()
