from playwright.sync_api import expect

from runs.importing.exporting import export_text
from runs.models import Run
from tests.formats.records import claude_session, save


def test_an_admin_uploads_files_sees_what_came_of_each_and_downloads_a_run(human, admin, tmp_path):
    page = human(admin)
    page.goto("/imports/")
    page.set_input_files("#files", [save(tmp_path / "s.jsonl", claude_session()), save(tmp_path / "bad.json", "{\n,")])
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("link", name="Judge imported actions")).to_be_visible()
    expect(page.get_by_role("list", name="Files")).to_contain_text("bad.json, line 2: not valid JSON")
    run = Run.objects.get()
    assert page.request.get(f"/runs/{run.pk}/export/").text() == "".join(export_text(run))
