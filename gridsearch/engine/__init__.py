"""Computing cells: what is missing, how it is batched, where it runs and where it is kept."""
