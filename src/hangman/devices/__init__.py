"""The hardware: which device is usable, threads, and compiled kernels."""
