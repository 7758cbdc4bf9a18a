"""Formatting of problems and results. No verdict depends on it, and users' labels always stay text."""
