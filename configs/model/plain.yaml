# Reads the board alone.
width: 128
blocks: 2
dropout: 0.0
evidence: false
