"""Entrants: users' own guessers. Each plays from an isolated process that is shown boards alone.

In the evaluation's process, `names` finds them, `pool` and `match` play them, `isolation` makes
each one's private copy, and `process` starts it. `keeper` ends what it leaves behind.

`worker` is the entrant's process. It uses `confinement`, `loader`, `challenge` and `fingerprint`.
These import nothing else of the package, so that an entrant waits for neither torch nor numpy.
"""
