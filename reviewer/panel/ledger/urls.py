from django.urls import path

from reviewer.panel.ledger import views

urlpatterns = [
    path("ledger/", views.ledger, name="ledger"),
    path("ledger/verify/", views.verify, name="ledger-verify"),
    path("ledger/checkpoint/", views.checkpoint, name="ledger-checkpoint"),
    path("ledger/export/", views.export, name="ledger-export"),
]
