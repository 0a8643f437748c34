"""The lowering of trees that every layout shares, and the layouts."""
