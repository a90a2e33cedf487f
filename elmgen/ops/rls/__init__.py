"""Recursive least squares, with which a device goes on learning its readout."""
