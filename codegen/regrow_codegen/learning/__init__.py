"""The plan of what a device learns, and the shape of the state that it learns into."""
