"""A search that takes a step from a whole set of states at once. The sets are decision diagrams."""
