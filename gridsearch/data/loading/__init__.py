"""From a dataset entry to a dataset."""
