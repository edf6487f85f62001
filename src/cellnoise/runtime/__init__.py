"""Errors, progress, threads and safe writing: what every other package stands on."""
