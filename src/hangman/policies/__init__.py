"""Every way to pick a letter, each behind the `Policy` protocol."""
