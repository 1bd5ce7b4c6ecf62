from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.hashers import make_password
from django.utils import timezone

from reviewer.accounts.credentials import set_password
from reviewer.accounts.models import User
from reviewer.accounts.people import create_user, issue_link
from runs.actors import CONSOLE
from tests.security.authenticator import Signer, decision, enrol, stranger
from tests.support.cast import Panel, actor

PASSWORD = "correct horse battery"


def link_in(response):
    return urlsplit(response.context["link"]).path


def sign_in(password, **request):
    return stranger().post("/signin/", {"username": "reviewer", "password": password}, **request).status_code


@pytest.fixture
def with_password(reviewer):
    set_password(CONSOLE, reviewer, make_password(PASSWORD))


def test_an_invited_person_enrols_and_resumes(passkey_level, admin, hold):
    link = link_in(Signer(admin).sign("/people/", {"username": " kim@example.com ", "role": "reviewer"}))
    person = User.objects.get(username="kim@example.com")
    enrol(person, link).post(Panel(person), *decision(hold))
    assert hold.decision.user == person


def test_at_keystroke_an_invited_person_sets_a_password(admin):
    link = link_in(Panel(admin).post("/people/", {"username": "reviewer", "role": "reviewer"}))
    assert "too short" in stranger().post(link, {"password": "short"}).text
    stranger().post(link, {"password": PASSWORD})
    assert sign_in(PASSWORD) == 302


@pytest.mark.parametrize(
    ("name", "role", "message"),
    [
        ("AN-ADMIN", "admin", "already a user"),
        ("two words", "admin", "valid username"),
        ("a\x00b", "admin", "Null characters"),
        ("x" * 151, "admin", "at most 150"),
        ("new", "owner", "valid choice"),
    ],
)
def test_a_bad_invitation_says_why(admin, name, role, message):
    assert message in Panel(admin).post("/people/", {"username": name, "role": role}).text
    assert User.objects.count() == 1


def test_a_role_change_is_signed_and_binds_the_next_request(passkey_level, admin, reviewer, hold):
    theirs = Panel(reviewer)
    Signer(admin).sign(f"/people/{reviewer.pk}/role/", {"role": "auditor"})
    assert theirs.post(*decision(hold, "deny")).status_code == 403


def test_deactivation_needs_no_passkey_and_closes_every_way_in(passkey_level, admin, reviewer, with_password):
    theirs, link = Signer(reviewer), issue_link(CONSOLE, reviewer)
    Panel(admin).post(f"/people/{reviewer.pk}/deactivate/")
    assert theirs.get("/").status_code == 302
    assert theirs.device.post(stranger(), "/signin/passkey/").status_code == 403
    assert (sign_in(PASSWORD), stranger().get(link).status_code) == (200, 404)
    assert "deactivated" in Panel(admin).get("/people/").text


def test_reactivation_brings_back_no_old_session_passkey_or_password(passkey_level, admin, reviewer, with_password):
    theirs, panel = Signer(reviewer), Signer(admin)
    panel.post(f"/people/{reviewer.pk}/deactivate/")
    link = link_in(panel.sign(f"/people/{reviewer.pk}/reactivate/"))
    assert (theirs.get("/").status_code, sign_in(PASSWORD), reviewer.passkeys.count()) == (302, 200, 0)
    enrol(reviewer, link)


def test_the_links_that_an_admin_issued_go_with_their_role(admin, reviewer):
    leaving = create_user(CONSOLE, "leaving", "admin")
    kept = link_in(Panel(leaving).post(f"/people/{admin.pk}/link/"))
    Panel(admin).post(f"/people/{leaving.pk}/role/", {"role": "reviewer"})
    assert stranger().get(kept).status_code == 404


@pytest.mark.parametrize("change", ["deactivate", "role"])
def test_the_last_admin_stays(admin, change):
    assert "only admin" in Panel(admin).post(f"/people/{admin.pk}/{change}/", {"role": "auditor"}).text
    assert User.objects.filter(role="admin", is_active=True).exists()


def test_a_link_lasts_a_day(admin, reviewer):
    link = issue_link(actor(admin), reviewer)
    reviewer.links.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert stranger().post(link).status_code == 404


def test_a_password_change_needs_the_old_one_and_ends_other_sessions(reviewer, with_password):
    panel, elsewhere = Panel(reviewer), Panel(reviewer)
    assert "not your password" in panel.post("/account/", {"current": "guess", "password": "another long one"}).text
    panel.post("/account/", {"current": PASSWORD, "password": "another long one"})
    assert (panel.get("/").status_code, elsewhere.get("/").status_code, sign_in("another long one")) == (200, 302, 302)


def test_a_cookie_cannot_set_a_first_password(passkey_level, reviewer):
    assert Signer(reviewer).post("/account/", {"password": PASSWORD}).status_code == 428
    assert sign_in(PASSWORD) == 200


def test_five_wrong_passwords_stop_guessing_but_not_the_passkey(reviewer, with_password, settings):
    device, signed_in = enrol(reviewer), Panel(reviewer)
    guesses = [sign_in("guess", REMOTE_ADDR=f"192.0.2.{number}") for number in range(5)]
    assert (guesses, sign_in(PASSWORD)) == ([200, 200, 200, 200, 429], 429)
    assert signed_in.get("/").status_code == 200
    assert device.post(stranger(), "/signin/passkey/").status_code == 302
    settings.AXES_COOLOFF_TIME = timedelta(microseconds=1)
    assert sign_in(PASSWORD) == 302


@pytest.mark.parametrize("name", ["a\x00b", "x" * 5000])
def test_a_name_that_no_database_can_hold_is_a_failed_sign_in(database, name):
    assert stranger().post("/signin/", {"username": name, "password": "x"}).status_code == 200
