"""From labelled rows to a float64 program: the learners, the search, and `train`, which scores them."""
