"""Reads other libraries' fitted models into graphs."""
