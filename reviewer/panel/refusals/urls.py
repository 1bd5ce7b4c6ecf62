from django.urls import path

from reviewer.panel.refusals import views

urlpatterns = [
    path("refusals/", views.refusals, name="refusals"),
    path("runs/<int:pk>/refusals/", views.on_run, name="run-refusals"),
]
