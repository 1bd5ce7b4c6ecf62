"""Giving a suite its rubric: by editing, from a file, or from those already stored."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from reviewer.accounts.access import ADMINS, Request, allow
from reviewer.panel.policy.rubrics import RubricForm
from reviewer.panel.suites.fields import upload_in
from reviewer.panel.suites.overview import note_ignored, went_to
from runs.errors import Invalid, Problem
from runs.models import Rubric
from suites import drafts
from suites.loading import read_rubric
from suites.models import Suite


@allow(ADMINS, write=ADMINS)
def edit(request: Request, pk: int) -> HttpResponse:
    """Where a draft already follows a frozen suite, that is opened, so that a second fix does not undo the first."""
    suite = get_object_or_404(Suite, pk=pk)
    if request.method == "GET" and suite.frozen and (draft := drafts.drafts_after(suite).last()):
        return redirect("suite-rubric", draft.pk)
    uploaded, errors = "upload" in request.POST, []
    form = RubricForm(None if uploaded else request.POST or None, suite.rubric.spec if suite.rubric else None)
    form.initial = form.initial or {"name": suite.name, "risk": suite.spec.risk}
    if uploaded:
        try:
            return _from_file(request, suite)
        except Problem as problem:
            errors = str(problem).splitlines()
    elif form.is_valid():
        saved = drafts.set_rubric(request.actor, suite, form.spec)
        went_to(request, suite, saved, "Nothing changed" if saved.rubric_id == suite.rubric_id else "Saved the rubric")
        return redirect(saved)
    return render(request, "suites/rubric.html", {"suite": suite, "form": form, "errors": errors})


@allow(write=ADMINS)
def take(request: Request, pk: int) -> HttpResponse:
    id = request.POST.get("rubric", "")
    rubric = Rubric.objects.filter(pk=id).first() if id.isdecimal() and len(id) < 10 else None
    if rubric is None:
        raise Invalid("Choose one of the stored rubrics.")
    return redirect(drafts.set_rubric(request.actor, get_object_or_404(Suite, pk=pk), rubric.spec))


def _from_file(request: Request, suite: Suite) -> HttpResponse:
    content, ignored = read_rubric(*upload_in(request), suite.name, suite.spec.risk)
    saved = drafts.set_rubric(request.actor, suite, content)
    note_ignored(request, saved, ignored)
    went_to(request, suite, saved, "Loaded the rubric")
    return redirect(saved)
