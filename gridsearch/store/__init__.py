"""Gene lists and predictions on disk, kept by content."""
