"""Passes from a float64 program to the program of one precision. They loop over its operations."""
