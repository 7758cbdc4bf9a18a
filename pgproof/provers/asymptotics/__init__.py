"""Provers of the limit and the rate of one run on a problem with features."""
