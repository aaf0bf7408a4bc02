"""What people pick as secrets in each language."""
