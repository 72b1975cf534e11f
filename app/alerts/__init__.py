"""Alerts coming in: one parser for each sender, one common form, and one set of rules."""
