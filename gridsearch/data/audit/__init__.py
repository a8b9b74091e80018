"""What could make a dataset's scores wrong, found from its values."""
