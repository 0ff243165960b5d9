"""Grading subjects: shards of work, their scheduler, and the results that they add up to."""
