"""Watching a board live: its inputs and predictions, teaching it by key, and recording its data."""
