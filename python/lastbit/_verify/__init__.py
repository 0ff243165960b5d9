"""Verifies any kernel against a reference in PyTorch. docs/verify-method.md has the method."""
