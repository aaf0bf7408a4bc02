"""The n-gram side: the baselines, Kneser-Ney tables, the beam, listed words and the lookahead."""
