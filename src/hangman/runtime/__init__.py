"""Shared infrastructure: errors, limits, files, the cache, devices and compiled kernels."""
