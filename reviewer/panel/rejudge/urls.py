from django.urls import path

from reviewer.panel.rejudge import result, start

urlpatterns = [
    path("rejudge/", start.rejudge, name="rejudge"),
    path("rejudge/holds/", start.holds, name="rejudge-holds"),
    path("rejudge/<int:pk>/", result.result, name="rejudge-result"),
]
