"""Finding the most accurate model for a cost."""
