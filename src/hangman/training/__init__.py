"""Training the networks on simulated games. This is the only package that imports Lightning."""
