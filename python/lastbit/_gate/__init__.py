"""Decides whether a change made things slower or less accurate. docs/gate.md has the method."""
