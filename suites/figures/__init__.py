"""Every figure, as a plain function of outcomes. Only `outcomes` and `evidence` read the database."""
