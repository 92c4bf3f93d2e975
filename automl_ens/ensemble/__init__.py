"""Choosing members from their out-of-fold predictions, and fitting what combines them."""
