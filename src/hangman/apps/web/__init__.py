"""The page and its JSON API. It needs the [web] extra."""
