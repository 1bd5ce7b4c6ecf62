from typing import Any

from django.forms.renderers import TemplatesSetting
from django.template.backends.django import DjangoTemplates, Template
from django.utils.safestring import SafeString

from runs.text import visible


class VisibleTemplate(Template):
    def render(self, context: Any = None, request: Any = None) -> SafeString:
        return SafeString(visible(super().render(context, request)))


class VisibleTemplates(DjangoTemplates):
    """Spells out bidi and control characters in all that a page renders, so that no template can forget to."""

    def get_template(self, template_name: str) -> VisibleTemplate:
        return VisibleTemplate(super().get_template(template_name).template, self)


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/_form.html"
    field_template_name = "forms/_field.html"
