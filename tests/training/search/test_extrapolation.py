import numpy as np

from elmgen import Auto


def test_a_polynomial_whose_terms_only_cancel_on_the_training_rows_is_passed_over():
    rng = np.random.default_rng(0)
    level, gap = rng.normal(size=(2, 600))
    X, y = np.column_stack([level, level + 0.02 * gap]), gap**2 + 0.05 * rng.normal(size=600)
    kinds = str(Auto(closed_form=True).fit(X, y).frontier_)
    assert "polynomial" not in kinds
    assert "polynomial" in str(Auto(closed_form=True).fit(np.column_stack([level, gap]), y).frontier_)
