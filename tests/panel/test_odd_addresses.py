import pytest

from tests.support.cast import Panel

HUGE = "9" * 25


@pytest.mark.parametrize(
    "path", ["/runs/{}/", "/audit/samples/{}/", "/audit/samples/{}/1/", "/policy/rubrics/{}/", "/policy/?project={}"]
)
def test_a_number_too_large_for_the_database_is_not_found(admin, project, path):
    assert Panel(admin).get(path.format(HUGE)).status_code == 404


def test_a_rerun_on_a_number_too_long_to_read_is_refused(reviewer, hold):
    response = Panel(reviewer).post(f"/runs/{hold.run_id}/rerun/", {"on": "9" * 5000})
    assert "not the number of an event" in response.text
