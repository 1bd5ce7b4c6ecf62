from django.urls import path

from reviewer.panel.imports import exports, uploads

urlpatterns = [
    path("imports/", uploads.imports, name="imports"),
    path("imports/<int:pk>/", uploads.upload, name="import"),
    path("imports/<int:pk>/progress/", uploads.progress, name="import-progress"),
    path("runs/<int:pk>/export/", exports.download, name="run-export"),
    path("runs/<int:pk>/imported/", exports.history, name="run-imported"),
]
