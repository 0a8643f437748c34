"""Turns a model graph into C text. It runs no program and imports no machine-learning library."""
