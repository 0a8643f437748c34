"""The C runtime and the stock application, shipped as package data."""
