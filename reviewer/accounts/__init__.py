"""People: users, roles, sign-in and the checks that a person is present."""
