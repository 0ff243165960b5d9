"""Draws HTML reports from stored runs."""
