"""The extreme learning machine: PCA, a random ReLU layer and a ridge readout."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from elmgen.errors import ElmgenError, unknown, warn
from elmgen.ir import Program
from elmgen.limits import check_limit
from elmgen.ops import Dense, Scale
from elmgen.ops.rls.prior import Scatter
from elmgen.training.algebra.pca import Components
from elmgen.training.conventions import derived
from elmgen.training.elm.diagnosis import diagnose_nodes
from elmgen.training.elm.fitting import Fit, Layers, Recipe, fit_elm, fit_readout, prune_layers
from elmgen.training.elm.network import Checked, validate
from elmgen.training.elm.pruning import Cut
from elmgen.training.learner import IncrementalLearner
from elmgen.training.random_layer import SCHEMES
from elmgen.training.reservoir import Reservoir, capacity, concatenated
from elmgen.training.settings import fixed_alpha, require_amount, require_count, require_flags
from elmgen.training.validation import HeldOut

BIAS_RATIOS = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)


class ELM(IncrementalLearner):
    """An extreme learning machine. Each setting that is None is chosen from the data.

    n_components     size of the PCA projection; 0 for none
    n_hidden         nodes; by default 2,000, or fewer on small data
    scheme           how weights are drawn: one of `SCHEMES`
    alpha            relative ridge: λ = alpha · trace(G) / width
    bias_ratio       biases are uniform within ± this; by default thresholds lie near training rows
    scale_normalize  scale each node so that its pre-activation has deviation 1
    decorrelate      orthogonalise the weights, after that scaling
    whiten           give each principal component a variance of 1
    prune            "magnitude", "energy" or "random", with `keep` or `threshold`
    standardize      give each input a deviation of 1, rather than one shared scale
    """

    _STORED_AS: ClassVar = {"prune": "_prune"}  # `prune` is also a method

    _recipe: Recipe
    _layers: Layers | None
    """None while `partial_fit` is still gathering its first rows."""

    def __init__(
        self,
        n_components: int | None = None,
        n_hidden: int | None = None,
        scheme: str = "uniform",
        alpha: float | str | None = None,
        bias_ratio: float | None = None,
        scale_normalize: bool = True,
        decorrelate: bool = False,
        whiten: bool = False,
        seed: int = 0,
        prune: str | None = None,
        *,
        keep: int | None = None,
        threshold: float | None = None,
        standardize: bool | None = None,
        task: str | None = None,
        entry: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.scheme = scheme
        self.alpha = alpha
        self.bias_ratio = bias_ratio
        self.scale_normalize = scale_normalize
        self.decorrelate = decorrelate
        self.whiten = whiten
        self.seed = seed
        self._prune = prune
        self.keep = keep
        self.threshold = threshold
        self.standardize = standardize
        self.task = task
        self.entry = entry

    def prune(
        self, keep: int | None = None, threshold: float | None = None, method: str = "magnitude"
    ) -> Self:
        """Keep `keep` nodes, or those within `threshold` times the top score; then solve again."""
        self._layers = prune_layers(self._result, Cut(method, keep, threshold), self._recipe.seed)
        self._recipe = self._recipe._replace(cut=None)
        self._changed(self._reservoir)
        return self

    def tune_bias_ratio(
        self,
        X: Any,
        y: Any,
        ratios: Sequence[float] = BIAS_RATIOS,
        task: str | None = None,
        groups: Any = None,
    ) -> Self:
        """Fit with the ratio that does best on held-out rows. `bias_ratio_losses_` has each one's error."""
        if not len(ratios):
            raise ElmgenError("tune_bias_ratio needs at least one ratio to try")
        data, losses = with_blocks(self._cleaned(self._dataset(X, y, task, groups))), {}
        data.report_missing()
        for ratio in ratios:
            trial = ELM(**self.get_params()).set_params(bias_ratio=ratio).fit(data)
            losses[ratio] = float(trial.held_out_.losses(bool(data.classes)).mean())
        self.bias_ratio_losses_, self.bias_ratio = losses, min(losses, key=losses.__getitem__)
        return self.fit(data)

    @property
    def alpha_(self) -> float:
        return self._result.alpha

    @property
    def standardize_(self) -> bool:
        return self._result.layers.standardized

    @property
    def pca_(self) -> Components | None:
        """Of the scaled inputs."""
        return self._result.layers.components

    @property
    def n_components_(self) -> int:
        return len(self.pca_ or ())

    @property
    def hidden_(self) -> Dense:
        return self._result.layers.network.hidden

    @property
    def n_hidden_(self) -> int:
        return self.hidden_.n_outputs

    @property
    def held_out_(self) -> HeldOut:
        return self._checked.held

    def _checked_recipe(self) -> Recipe:
        require_count("n_components", self.n_components, 0, optional=True)
        require_count("n_hidden", self.n_hidden, 1, optional=True)
        require_count("seed", self.seed, 0)
        require_amount("bias_ratio", self.bias_ratio)
        require_flags(scale_normalize=self.scale_normalize, decorrelate=self.decorrelate, whiten=self.whiten)
        require_flags(standardize=self.standardize is None or self.standardize)
        check_limit("hidden nodes", self.n_hidden or 0)
        if self.scheme not in SCHEMES:
            raise unknown("scheme", self.scheme, SCHEMES)
        if self.whiten and self.n_components == 0:
            raise ElmgenError("whiten acts on principal components, and n_components=0 asks for none")
        cut = None
        if (self._prune, self.keep, self.threshold) != (None, None, None):
            cut = Cut(self._prune or "magnitude", self.keep, self.threshold)
        settings: dict[str, Any] = self.get_params() | {"alpha": fixed_alpha(self.alpha), "cut": cut}
        return Recipe(*(settings[name] for name in Recipe._fields))

    def _fit(self, data: Dataset) -> None:
        recipe, data = self._checked_recipe(), with_blocks(data)
        reservoir = Reservoir.of(data)
        layers, fit = fit_elm(recipe, data, reservoir)
        self._recipe = recipe
        self._layers = layers
        self._known_inverse_temperature = None
        self._changed(reservoir)
        self._result = fit
        if not data.split.is_independent:
            # Once the blocks are gone, only row-by-row validation is left, which would flatter small alphas.
            self._recipe, self._known_inverse_temperature = (
                recipe._replace(alpha=fit.alpha),
                self._inverse_temperature,
            )

    def _add(self, data: Dataset) -> None:
        if self._fitted_rows is not None and self._layers is not None:
            self._add_to(self._layers, data)
            return
        # The first rows wait, so that a small first batch does not decide the scaling and the layers.
        if self._fitted_rows is not None:
            data = concatenated(self._reservoir.sample, data)
        if data.n_rows > capacity(data.n_inputs):
            self._fit(data)
        else:
            self._recipe, self._layers = self._checked_recipe(), None
            self._changed(Reservoir.of(data))

    def _add_to(self, layers: Layers, data: Dataset) -> None:
        before, reservoir = self._reservoir.schema, self._reservoir + Reservoir.of(data)
        scale = layers.network.preprocessing[0]
        assert isinstance(scale, Scale)
        for column in np.flatnonzero(
            (scale.gain == 0) & (reservoir.schema.deviation > 0) & (before.deviation == 0)
        ):
            warn(
                f"{before.input_names[column]!r} was constant when the layers were drawn, so the model "
                "ignores it; fit again on all the rows to use it"
            )
        added = layers.network.gram(data, np.float32 if layers.gram.single else np.float64)
        self._layers = replace(layers, gram=layers.gram + added)
        self._changed(reservoir)

    @derived
    def _result(self) -> Fit:
        reservoir = replace(self._reservoir, sample=with_blocks(self._reservoir.sample))
        if self._layers is None:
            return fit_elm(self._recipe, reservoir.sample, reservoir)[1]
        return fit_readout(self._recipe, self._layers, reservoir.sample)

    @derived
    def _checked(self) -> Checked:
        layers, alpha, _, checked, _ = self._result
        return checked or validate(layers.network, layers.gram, self._reservoir.sample, alpha)

    def _program(self) -> Program:
        layers = self._result.layers
        return layers.network.program(layers.gram, self._result.weights)

    def _scatter(self) -> Scatter:
        layers = self._result.layers
        return layers.network.scatter(layers.gram, self.alpha_)

    def _report(self) -> dict[str, Any]:
        layers, pca = self._result.layers, self.pca_
        return {
            "alpha": self.alpha_,
            "standardize": self.standardize_,
            "components": self.n_components_,
            "variance_kept": pca.variance_kept if pca else None,
            "hidden": self.n_hidden_,
            "drawn": layers.drawn,
            "nodes": diagnose_nodes(
                layers.network, layers.gram, self._checked.spectrum, self._reservoir.rows
            ),
        }
