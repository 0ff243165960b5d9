"""Grading arrays that are already computed, and the budgets that results are held to."""
