"""The composition root: the only package that names adapters.

Each module wires one area and inherits the areas that it needs. A factory imports its adapter
on first use, so a command pays only for what it runs.
"""
