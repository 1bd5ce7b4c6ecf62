from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.urls import include, path

from reviewer.accounts.access import PUBLIC, allow
from reviewer.api.routes import api


@allow(PUBLIC)
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


site = Path(__file__).parent
areas = sorted([*site.glob("*/urls.py"), *site.glob("panel/*/urls.py")])

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("api/v1/", api.urls),
    *(path("", include(".".join(area.relative_to(site.parent).with_suffix("").parts))) for area in areas),
]
