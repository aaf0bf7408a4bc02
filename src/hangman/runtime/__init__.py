"""What every part stands on: errors, limits, files, the cache, devices and compiled kernels."""
