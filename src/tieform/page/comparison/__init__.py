"""Comparing a run with an earlier one, and repeating both."""
