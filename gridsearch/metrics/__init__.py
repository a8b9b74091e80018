"""Metrics of many runs at once, under any weights of the samples."""
