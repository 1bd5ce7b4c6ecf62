"""How the gate has been doing."""
