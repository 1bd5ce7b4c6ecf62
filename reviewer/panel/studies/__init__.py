"""The pages of the studies: each starts one, and shows its figures."""
