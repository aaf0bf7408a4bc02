"""The web page and its JSON API. This package needs the [web] extra."""
