"""Kernels that are declared in a file, which are verified and timed in processes of their own.

Only `server` and what it imports load PyTorch.
"""
