"""What every layer uses: errors, content keys, compiled kernels and the base of all methods."""
