"""What segmentation and the governor share: running a model file, and serving it safely."""
