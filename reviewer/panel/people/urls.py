from django.urls import path

from reviewer.panel.people import views

urlpatterns = [
    path("people/", views.listing, name="people"),
    path("people/<int:pk>/role/", views.change_role, name="person-role"),
    path("people/<int:pk>/link/", views.new_link, name="person-link"),
    path("people/<int:pk>/deactivate/", views.deactivate, name="person-deactivate"),
    path("people/<int:pk>/reactivate/", views.reactivate, name="person-reactivate"),
]
