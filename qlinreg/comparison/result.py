"""The result of ``compare``."""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Group
from sklearn.base import BaseEstimator

from qlinreg._utils import tables as text_tables
from qlinreg.comparison import aggregation
from qlinreg.comparison.aggregation import serialize_row
from qlinreg.comparison.baselines import get_constraints, have_same_constraints
from qlinreg.comparison.columns import SCORE_COLUMNS, TRIAL_KEY_COLUMNS
from qlinreg.comparison.folds import ComparisonData
from qlinreg.comparison.methods import REFERENCE_METHOD
from qlinreg.comparison.residuals import compute_relative_distance
from qlinreg.comparison.tables import build_comparison_tables, describe_reference, format_support
from qlinreg.comparison.trial import TrialResult
from qlinreg.comparison.wrappers import get_final_estimator, get_final_feature_names
from qlinreg.data import Reduction, reduce_data
from qlinreg.estimators.base import Weights


@dataclass(repr=False, eq=False)
class Comparison:
    """The result of :func:`compare`. Print it, read its data frames, or write its report.

    Every error is the relative distance of a method's training predictions from the exact
    solution's: the pseudo-inverse, with the method's own constraints or selected features.

    Attributes:
        summary: One row per method: errors, costs and held-out scores, with confidence intervals.
        weights: One row per feature and one column per method, in the data's units.
        fits: One row per fit. ``folds`` has only the fits on a fold.
        rounds: One row per round (iteration) of iterative refinement in each fit.
        held_out: One row per method and round: the cross-validated R² and RMSE, and the cumulative
            cost.
        predictions: One column per method. With ``cv``, the predictions are out of fold.
        disagreement: The distances between the methods' predictions, of shape (methods, methods).
        supports: The names of the features that each subset-selection method selected.
        models: Each method's estimator, fitted on all rows.
        notes: The message of each failure and each warning.
    """

    features: list[str]
    targets: list[str]
    data: ComparisonData
    results: list[TrialResult]
    seed: int
    cv: str | None

    @property
    def target(self) -> str:
        return ", ".join(self.targets)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(result.trial.method for result in self.results))

    @property
    def cross_validated(self) -> bool:
        return self.cv is not None

    @property
    def models(self) -> dict[str, BaseEstimator]:
        """Each method's estimator, fitted on all rows."""
        return {
            result.trial.method: result.model for result in self.results if result.model is not None
        }

    @cached_property
    def approximate_methods(self) -> list[str]:
        """The methods that approximate the reference: all others, except for subset selection."""
        subset_methods = set(self.fits.method[self.fits.rss.notna()])
        return [name for name in self.methods if name not in {REFERENCE_METHOD, *subset_methods}]

    @property
    def reference_label(self) -> str:
        """What the reference computes, for titles and legends."""
        return describe_reference(bool(get_constraints(self.results[0].trial.estimator)))

    @cached_property
    def supports(self) -> dict[str, dict[str, list[str]]]:
        """The names of the selected features, by subset-selection method and then by target.

        They are those of the fit on all rows with the first seed.
        """
        supports = {}
        for name, model in self.models.items():
            if name != REFERENCE_METHOD and name not in self.approximate_methods:
                masks = np.atleast_2d(get_final_estimator(model).support_)
                features = np.array(get_final_feature_names(model, self.features))
                selections = [features[mask].tolist() for mask in masks]
                supports[name] = dict(zip(self.targets, selections, strict=True))
        return supports

    @property
    def summary_with_supports(self) -> pd.DataFrame:
        """:attr:`summary`, with the selected features of :attr:`supports` as a text column."""
        texts = {name: format_support(support) for name, support in self.supports.items()}
        return self.summary.assign(support=pd.Series(texts, dtype=object))

    @cached_property
    def fits(self) -> pd.DataFrame:
        """One row of metrics per fit. A fit on all rows has no ``fold``, ``r2`` or ``rmse``."""
        return aggregation.tabulate_fits(self.results)

    @property
    def folds(self) -> pd.DataFrame:
        """One row of metrics per cross-validation fit: for each method, repeat and fold."""
        return self.fits.dropna(subset="fold").astype({"fold": int}).reset_index(drop=True)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per method: the metrics of its fit on all rows, and its cross-validated scores.

        The scores, ``r2`` and ``rmse``, are computed from all folds' held-out predictions together.
        Values are means over the repeats, which are fits with different seeds. Each ``*_ci`` is the
        half-width of a 95% confidence interval.
        """
        repeats = aggregation.tabulate_repeats(self.results).groupby("method", sort=False)
        return aggregation.summarize_repeats(repeats)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """The weights and the intercept of each method that has one weight per input feature.

        With several targets, the index has the levels target and feature.
        """
        columns = {}
        for name, model in self.models.items():
            coef = np.atleast_2d(getattr(model, "coef_", []))
            if coef.shape == (len(self.targets), len(self.features)):
                intercept = np.broadcast_to(model.intercept_, len(coef))
                columns[name] = np.column_stack([coef, intercept]).ravel()
        index = pd.MultiIndex.from_product([self.targets, [*self.features, "(intercept)"]])
        if len(self.targets) == 1:
            index = index.droplevel()
        return pd.DataFrame(columns, index, dtype=float)

    @cached_property
    def standardized_weights(self) -> pd.DataFrame:
        """Each method's coefficients, rescaled for features and targets of unit variance.

        There is one column per method and one row per feature and target. The intercept is omitted.
        """
        feature_count = len(self.features)
        slopes = self.weights[np.arange(len(self.weights)) % (feature_count + 1) < feature_count]
        if slopes.empty:
            # No method produced linear weights, so there is nothing to rescale. Skip reduce_data:
            # it raises for data that a linear model cannot fit, such as NaN or too many features.
            return slopes
        reduction = reduce_data(self.data.X, self.data.y, self.data.sample_weight)
        column_norms = np.hypot.reduce(reduction.factor, initial=0.0)
        feature_norms, target_norms = np.split(column_norms, [feature_count])
        ratios = feature_norms / np.where(target_norms, target_norms, 1.0)[:, None]
        return slopes.mul(ratios.ravel(), axis=0)

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """One row per round (iteration) of iterative refinement in each fit.

        A row has the training errors and the cumulative costs after that round. For a fit on a
        cross-validation fold, it also has the held-out ``r2`` and ``rmse``.
        """
        return aggregation.tabulate_rounds(self.results)

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """Cross-validation results for each method after each round of iterative refinement.

        ``r2`` and ``rmse`` are computed from all folds' held-out predictions together. The costs
        are cumulative, and averaged over the folds. All are means over the repeats with different
        seeds, and each ``*_ci`` is the half-width of a 95% confidence interval over them. A method
        that has no rounds, or that failed on a fold, is omitted.
        """
        rounds = aggregation.tabulate_held_out_rounds(self.results)
        repeats = rounds.groupby(["method", "round"], sort=False)
        half_widths = aggregation.compute_interval_half_widths(repeats[SCORE_COLUMNS])
        return repeats.mean(skipna=False).join(half_widths).reset_index()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Out-of-fold predictions: one column per method, indexed by repeat, fold and row.

        Without ``cv`` they are the training predictions, labelled as fold 0. With several targets,
        the last index level is the target.
        """
        parts: dict[str, list[pd.Series]] = {}
        for result in self.results:
            trial = result.trial
            if result.predictions is None or (self.cross_validated and trial.fold is None):
                continue
            rows = trial.test_indices
            if rows is None:
                rows = np.arange(len(result.predictions))
            levels: dict[str, object] = {
                "repeat": [trial.repeat],
                "fold": [trial.fold or 0],
                "row": rows,
            }
            if len(self.targets) > 1:
                levels["target"] = self.targets
            index = pd.MultiIndex.from_product(levels.values(), names=list(levels))
            parts.setdefault(trial.method, []).append(pd.Series(result.predictions.ravel(), index))
        frame = pd.DataFrame({name: pd.concat(series) for name, series in parts.items()})
        # A method without random_state is fitted once. Copy its predictions to the other repeats.
        unrepeated = [
            name for name in parts if not self.fits.repeat[self.fits.method == name].any()
        ]
        if unrepeated and self.fits.repeat.any():
            frame[unrepeated] = frame[unrepeated].groupby(frame.index.names[1:]).transform("first")
        return frame

    @cached_property
    def disagreement(self) -> pd.DataFrame:
        """The RMS difference between the :attr:`predictions` of each pair of methods.

        It is relative to the standard deviation of the pseudo-inverse's predictions. Methods that
        select a subset of the features are omitted.
        """
        X = self.data.X
        predictions = (
            self._predict_surrogate_rows(X) if isinstance(X, Reduction) else self.predictions
        )
        names = [name for name in predictions if name not in self.supports]
        columns = {name: predictions[name].to_numpy() for name in names}
        distances = np.zeros((len(names), len(names)))
        for first, second in combinations(range(len(names)), 2):
            reference = columns.get(REFERENCE_METHOD, columns[names[first]])
            arrays = np.array([columns[names[first]], columns[names[second]], reference])
            arrays = arrays[:, ~np.isnan(reference)].reshape(3, -1, len(self.targets))
            distances[first, second] = compute_relative_distance(*arrays)
        return pd.DataFrame(distances + distances.T, index=names, columns=names)

    @property
    def notes(self) -> list[str]:
        """The distinct failures, warnings and mismatched constraints, prefixed with the method."""
        notes = []
        for result in self.results:
            method = result.trial.method
            if result.failure:
                notes.append(f"{method} failed: {result.failure}")
            notes += [f"{method}: {message}" for message in result.warning_messages if message]
        reference = self.results[0].trial.estimator
        for name, model in self.models.items():
            if not have_same_constraints(get_final_estimator(model), reference):
                notes.append(
                    f"{name}: Its constraints differ from the reference's, so it solves another "
                    "problem. Its errors are measured against that problem's optimum, and its "
                    "differences from the reference include the effect of the constraints."
                )
        return list(dict.fromkeys(notes))

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as JSON-compatible values. Missing values are None."""
        return {
            "features": self.features,
            "target": self.targets if len(self.targets) > 1 else self.target,
            "seed": self.seed,
            "cv": self.cv,
            "methods": [self._serialize_method(name) for name in self.summary.index],
            "disagreement": {
                name: serialize_row(row) for name, row in self.disagreement.iterrows()
            },
            "held_out": [serialize_row(row) for _, row in self.held_out.iterrows()],
            "folds": [serialize_row(row) for _, row in self.folds.iterrows()],
            "notes": self.notes,
        }

    def report(self, path: str | os.PathLike[str], notes: list[str] | None = None) -> None:
        """Write the comparison as one self-contained HTML page.

        Args:
            path: The output file.
            notes: Notes on the data, shown as plain text under the title.

        Raises:
            OSError: If ``path`` cannot be written.
        """
        from qlinreg.comparison.report import write_report  # Matplotlib is slow to import.

        write_report(self, path, data_notes=notes or [], fit_notes=self.notes)

    def build_tables(self) -> dict[str, text_tables.Table]:
        """Build the printed tables, by name."""
        return build_comparison_tables(
            self.target,
            self.weights,
            self.summary_with_supports,
            self.disagreement,
            self.reference_label,
        )

    def __rich__(self) -> Group:
        return text_tables.build_renderable(self.build_tables().values(), self.notes)

    def __repr__(self) -> str:
        return text_tables.render_text(self)

    def _repr_html_(self) -> str:
        return text_tables.render_html(self.build_tables().values(), self.notes)

    def _serialize_method(self, name: str) -> dict[str, object]:
        """Return the results of the method ``name`` as JSON-compatible values.

        They are its weights and support, its summary metrics, and under ``"history"`` the metrics
        after each refinement iteration of its first fit on all rows.
        """
        record: dict[str, object] = {"name": name, "coef": None, "intercept": None}
        if name in self.weights:
            coef, intercept = self._get_method_weights(name)
            record |= {"coef": coef.tolist(), "intercept": np.asarray(intercept).tolist()}
        support = self.supports.get(name)
        record["support"] = support[self.target] if support and len(support) == 1 else support
        rounds = self.rounds
        rounds = rounds[(rounds.method == name) & (rounds.repeat == 0) & rounds.fold.isna()]
        rounds = rounds.drop(columns=TRIAL_KEY_COLUMNS).dropna(axis=1)
        history = [serialize_row(row) for _, row in rounds.iterrows()]
        return record | serialize_row(self.summary.loc[name]) | {"history": history}

    def _get_method_weights(self, name: str) -> Weights:
        """Return the weights of the method ``name``, shaped as ``coef_`` and ``intercept_``."""
        rows = self.weights[name].to_numpy().reshape(len(self.targets), -1)
        if len(rows) == 1:
            rows = rows[0]
        return Weights(rows[..., :-1].copy(), rows[..., -1])

    def _predict_surrogate_rows(self, reduction: Reduction) -> pd.DataFrame:
        """Return each method's predictions on a few synthetic rows that stand in for the data.

        Data that was read in chunks is kept only as the statistics in ``reduction``. The synthetic
        rows have its mean and covariance, and the RMS difference between the predictions of two
        linear models depends only on those two moments.
        """
        # reduction.factor is a triangular factor of the scatter matrix. Append a row of zeros,
        # because it has no rows if the data has only one.
        factor = np.pad(reduction.factor[:, : reduction.features], ((0, 1), (0, 0)))
        deviations = factor * np.sqrt(len(factor) / reduction.weight)
        rows = reduction.mean[: reduction.features] + np.vstack([deviations, -deviations])
        return pd.DataFrame(
            {name: self._get_method_weights(name).predict(rows).ravel() for name in self.weights}
        )
