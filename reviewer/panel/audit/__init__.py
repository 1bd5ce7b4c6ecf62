"""Reading what the gate let through, and measuring what it missed."""
