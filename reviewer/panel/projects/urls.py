from django.urls import path

from reviewer.panel.projects import views

urlpatterns = [
    path("projects/", views.projects, name="projects"),
    path("projects/<int:pk>/keys/", views.new_key, name="key-create"),
    path("keys/<int:pk>/rotate/", views.rotate, name="key-rotate"),
    path("keys/<int:pk>/revoke/", views.revoke, name="key-revoke"),
    path("keys/<int:pk>/first-action/", views.first_action, name="key-first-action"),
]
