import warnings


def listed(panel, url):
    """The actions on a page of the audit."""
    return panel.get(url).context["page"].rows


def downloaded(panel, url):
    with warnings.catch_warnings(action="ignore"):
        # The test client reads an asynchronous stream synchronously, and warns of that.
        return b"".join(panel.get(url)).decode()
