#!/bin/sh
# Slurm's power-saving programs take no arguments of their own, and BurrMill's configs name this path.
exec /usr/bin/mill-agent power resume "$@"
