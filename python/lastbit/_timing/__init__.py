"""Timing: compiled benchmarks through Google Benchmark, and calls from Python in turns."""
