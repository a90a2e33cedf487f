"""`verify` and `bench`."""
