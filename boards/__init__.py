"""Board descriptions, ports and link scripts, shipped as package data."""
