"""Gram matrices, ridge solves and principal components."""
