"""The layer kinds, one to a module; each module is named after its kind."""
