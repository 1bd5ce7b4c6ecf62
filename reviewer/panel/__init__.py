"""Pages and sockets, a module per page."""
