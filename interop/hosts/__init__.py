"""Runs real hosts against Skillwire, with a scripted model. See interop/README.md."""
