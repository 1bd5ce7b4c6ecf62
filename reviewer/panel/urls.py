from django.urls import path

from reviewer.panel import jobs, queue

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("queue/rows/", queue.rows, name="queue-rows"),
    path("status/", queue.status, name="status"),
    path("jobs/<int:pk>/", jobs.progress, name="job"),
    path("jobs/<int:pk>/control/", jobs.control, name="job-control"),
]
