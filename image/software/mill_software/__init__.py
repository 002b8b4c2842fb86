"""Builds the software disk from a manifest."""


class BuildError(Exception):
    """A fault in the manifest or in what it names, worded for whoever wrote it."""
