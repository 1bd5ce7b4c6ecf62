from django.urls import path

from reviewer.panel.suites import conversations, overview, results, rubric, scenarios, specs, starting

urlpatterns = [
    path("suites/", overview.suites, name="suites"),
    path("suites/new/", specs.new, name="suite-new"),
    path("suites/new/yaml/", specs.from_yaml, name="suite-yaml"),
    path("suites/<int:pk>/", overview.suite, name="suite"),
    path("suites/<int:pk>/step/", overview.step, name="suite-step"),
    path("suites/<int:pk>/spec/", specs.edit, name="suite-spec"),
    path("suites/<int:pk>/spec.yaml", specs.export, name="suite-export"),
    path("suites/<int:pk>/rubric/", rubric.edit, name="suite-rubric"),
    path("suites/<int:pk>/rubric/take/", rubric.take, name="suite-rubric-take"),
    path("suites/<int:pk>/scenarios/", scenarios.scenarios, name="scenarios"),
    path("suites/<int:pk>/scenarios/new/", scenarios.new, name="scenario-new"),
    path("suites/<int:pk>/scenarios/import/", scenarios.from_file, name="scenario-import"),
    path("suites/scenarios/<int:pk>/", scenarios.scenario, name="scenario"),
    path("suites/scenarios/<int:pk>/remove/", scenarios.remove, name="scenario-remove"),
    path("runs/<int:pk>/regression/", scenarios.regression, name="regression-scenario"),
    path("suites/<int:pk>/trial/", starting.new, name="trial-new"),
    path("suites/<int:pk>/trial/estimate/", starting.preview, name="trial-estimate"),
    path("trials/<int:pk>/", results.trial, name="trial"),
    path("trials/<int:pk>/figures/", results.figures, name="trial-figures"),
    path("trials/<int:pk>/resume/", starting.resume, name="trial-resume"),
    path("trials/<int:pk>/conversations/", conversations.conversations, name="conversations"),
    path("trials/conversations/<int:pk>/", conversations.conversation, name="conversation"),
]
