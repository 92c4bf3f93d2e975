"""What a column is taken for, and the readers that turn its cells into numbers."""
