"""Entrants: users' own guessers. Each plays from an isolated process that is shown boards alone.

In the evaluation's process, `names` finds them, `isolation` makes each one's private copy, `match`
plays them, `process` starts and ends them, and `notices` words how they ran. `course` makes them
players of the evaluator, with a section of the report, `labels` for names and `feedback` for pages.

`worker` is the entrant's process. It uses `confinement`, `loader`, `challenge` and `names`, none of
which may import torch or numpy: every start of an entrant would wait for them.
"""
