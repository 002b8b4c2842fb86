"""Times a compute node's boot against its rivals. `tests/lab/run bench` runs this."""
