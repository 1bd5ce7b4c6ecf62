"""The work behind the figures: labelling, judging again, comparing, and running a whole study."""
