"""What the training rows say of the inputs, and what a model file may keep of those rows."""
