"""What neural layers share: windows, fixed-point arithmetic, each core's kernels, and passes over a graph."""
