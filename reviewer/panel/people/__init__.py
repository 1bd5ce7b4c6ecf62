"""The admins' page for users, their roles and their one-time links."""
