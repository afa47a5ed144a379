"""Runs real agent runtimes, sealed, against a scripted model on loopback."""
