"""Datasets: reading, auditing, preprocessing and splitting them."""
