"""Dense layers: projections, hidden layers and readouts."""
