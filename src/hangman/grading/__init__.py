"""Grades entrants (users' own guessers), each in an isolated process that sees only the boards.

In the evaluation's process, `names` finds the entrants, `isolation` copies their folders, `match`
plays the games, `process` starts and stops workers, and `notices` writes the warnings. `course`
plugs entrants into the evaluator, with short names from `labels` and pages from `feedback`.

`worker` runs in the entrant's process. It uses `confinement`, `loader`, `challenge` and `names`,
none of which may import torch or numpy, because that would slow the start of every entrant.
"""
