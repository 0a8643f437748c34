"""The ways in which `bench` measures a model: by counting in Unicorn, or by the running firmware's timer."""
