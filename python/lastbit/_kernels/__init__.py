"""The kernels' side of the package: arrays of any library, passed to the compiled code."""
