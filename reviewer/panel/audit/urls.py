from django.urls import path

from reviewer.panel.audit import action, escalations, exports, listing, samples

urlpatterns = [
    path("audit/", listing.actions, name="audit"),
    path("audit/export/", exports.actions, name="audit-export"),
    path("audit/actions/<uuid:pk>/", action.read, name="audit-action"),
    path("audit/actions/<uuid:pk>/next/", action.following, name="audit-next"),
    path("audit/actions/<uuid:pk>/earlier/", action.earlier, name="audit-earlier"),
    path("audit/actions/<uuid:pk>/escalate/", escalations.escalate, name="escalate"),
    path("audit/escalations/", escalations.escalations, name="escalations"),
    path("audit/escalations/<int:pk>/close/", escalations.close, name="escalation-close"),
    path("audit/samples/", samples.samples, name="samples"),
    path("audit/samples/<int:pk>/", samples.sample, name="sample"),
    path("audit/samples/<int:pk>/export/", exports.sample, name="sample-export"),
    path("audit/samples/<int:pk>/<int:position>/", samples.draw, name="draw"),
]
