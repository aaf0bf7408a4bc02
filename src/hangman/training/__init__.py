"""Teaching the network from its own games. The only part that imports Lightning."""
