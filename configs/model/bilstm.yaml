# Reads the search's evidence. The list limits it, so a larger one wins no more.
width: 64
blocks: 2
dropout: 0.0
evidence: true
windows: 0 # rows in a table of the short windows around each slot; the evidence knows them already
