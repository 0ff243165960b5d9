"""The kernels that can be graded, and the processes in which they run."""
