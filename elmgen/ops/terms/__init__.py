"""Polynomial terms and one-hot categories."""
