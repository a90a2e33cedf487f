"""Compilers, and the emulators and processes that run and time what they compile."""
