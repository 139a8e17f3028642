"""Analyses of the IR for `--reduce`: what a search can leave out without changing a verdict."""
