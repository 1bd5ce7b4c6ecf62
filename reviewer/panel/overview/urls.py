from django.urls import path

from reviewer.panel.overview.page import page

urlpatterns = [path("overview/", page, name="overview")]
