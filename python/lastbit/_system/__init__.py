"""Processes, memory, and the description of this machine and build."""
