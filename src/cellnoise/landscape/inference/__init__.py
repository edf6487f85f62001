"""A landscape from measurements."""
