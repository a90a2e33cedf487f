"""Running a trained model over data sets: scores, drift and predictions."""
