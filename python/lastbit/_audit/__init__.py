"""Judges every call in one run of a model. docs/audit.md gives the rules."""
