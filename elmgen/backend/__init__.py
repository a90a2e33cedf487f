"""From a program to C for one core. It names no operation: each brings its own stages."""
