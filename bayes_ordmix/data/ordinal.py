"""The coded answers that every model takes."""

import copy
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from . import design, kinds, netcdf
from .alignment import Source, as_labelled, in_order, one_row_each, traced
from .answers import Answers, Label, key_of
from .description import overview, warn_of_empty_variables, warn_of_twins
from .evidence import Evidence, per_item
from .false_persons import refuse_headings
from .inference import infer_scales
from .layout import Layout, as_frame, as_names, take_apart
from .messages import listing
from .misorder import refuse_misordered_answers
from .missing_codes import MissingCodes
from .notes import Notes
from .occasions import Timing, occasion_label
from .other_columns import as_categories, named_column, over_occasions, require_columns, stem_of
from .refusals import refuse_lost_orders
from .scale import CONTINUOUS, ORDINAL, Scale

if TYPE_CHECKING:
    import xarray as xr

_BY_ROW = ("counts", "weights", "cluster", "strata")


class OrdinalData:
    """Answers to ordinal items, and to any continuous or nominal ones, checked and coded.

    Parameters
    ----------
    table : DataFrame or array
        A row per person; a long table with a row per person and occasion; a table with
        (item, occasion) MultiIndex columns; or an array of persons × items [× occasions].
    items : list, optional
        The columns that hold answers; by default all that have no other role. For an array, the
        names of its items.
    continuous, nominal : list, optional
        Columns of measurements, and of categories with no order. They are items, whether or not `items`
        names them.
    id : name or list of names, optional
        The column or columns that identify a person. Results are indexed by them.
    occasion : name, optional
        The column of a long table that tells when a row was answered. Needs `id`.
    wide : str or bool, optional
        For a panel with a column per item and occasion, the pattern of their names, such as
        ``"{item}_t{occasion}"``. True splits each name at its last underscore, point, dash or space.
    occasions : list, optional
        The occasions from first to last. Needed only where their names leave that in doubt.
    categories : list or dict of lists, optional
        The categories from lowest to highest, for all items or item by item. Needed only for text
        with no order, and where the codes or the answers leave the scale in doubt.
    missing : list or dict of lists, optional
        Codes or labels that mean no answer, for all items or column by column. Blanks always do.
        Those for all items also hold in other columns, where they lie apart from the column's values.
    counts : name or array, optional
        How many persons each row stands for.
    weights, cluster, strata : name or array, optional
        The survey design. The scale of the weights is immaterial; clusters are nested in strata.
    item_labels : dict, optional
        Question texts for the tables and plots, beside any that the file has.
    categorical : list, optional
        Other columns whose numbers are codes of groups, and no quantities.
    drop_bad_keys : bool
        Leave out, with a warning, all rows whose id and occasion are blank or repeated.
        By default they are an error.

    Attributes
    ----------
    codes : ndarray of int8, shape (rows, variables)
        The 0-based category, or -1 if missing. Variable ``occasion * n_items + item``.
    measurements : ndarray of shape (rows, variables or 0)
        The continuous items' values, NaN elsewhere. Their `codes` are low, middle and high.
    items : list of str
    occasions : list or None
    index : pandas.Index
        The table's index, or the ids.
    counts : ndarray of int
    weights, cluster, strata : ndarray or None
        Weights average one over persons; clusters and strata are numbered from zero.
    item_labels : dict
        The file's variable labels or question texts.
    other : DataFrame
        The table's remaining columns, never saved. In a panel, ``x@2`` is ``x`` on occasion 2, and ``x``
        itself is there only if it changes for nobody.

    Raises
    ------
    InputError
        If a column is not clearly an ordinal item. The message gives the remedy.
    """

    codes: np.ndarray
    measurements: np.ndarray
    occasions: list[Any] | None
    index: pd.Index
    counts: np.ndarray
    weights: np.ndarray | None
    cluster: np.ndarray | None
    strata: np.ndarray | None
    item_labels: dict[str, str]
    other: pd.DataFrame
    _scales: dict[str, Scale]
    _ids: list[str]
    _occasion: str | None
    _wide: str | bool | None
    _missing: MissingCodes  # of the other columns
    _source: Source | None

    def __init__(
        self,
        table: Any,
        items: Any = None,
        *,
        continuous: Any = None,
        nominal: Any = None,
        id: Any = None,
        occasion: Any = None,
        wide: str | bool | None = None,
        occasions: Any = None,
        categories: Any = None,
        missing: Any = None,
        counts: Any = None,
        weights: Any = None,
        cluster: Any = None,
        strata: Any = None,
        item_labels: Mapping[Any, str] | None = None,
        categorical: Any = None,
        drop_bad_keys: bool = False,
    ) -> None:
        names = None if items is None else as_names(items)
        order = [occasion_label(when) for when in as_names(occasions)] or None
        frame = as_frame(table, names, order)
        special = kinds.read_kinds(continuous, nominal)
        names = None if names is None else [*names, *(name for name in special if name not in names)]
        self._ids, self._wide = as_names(id), wide or None
        self._occasion = None if occasion is None else str(occasion)
        roles = {"counts": counts, "weights": weights, "cluster": cluster, "strata": strata}
        timing = Timing(self._occasion, self._wide, order)
        layout = take_apart(frame, names, self._ids, timing, roles, drop_bad_keys)
        notes = Notes.of(frame).by_item(layout.item_of)
        names, self.occasions = list(layout.columns), layout.occasions
        require_columns([*special, *as_names(list(item_labels or {}))], names, "an item")
        require_columns(as_names(categorical), [*layout.other, *map(stem_of, layout.other)], "another column")
        layout.other = as_categories(layout.other, as_names(categorical))
        measured = pd.DataFrame(
            {name: layout.columns[name].array for name in names if special.get(name) == CONTINUOUS}
        )

        declared = per_item(categories, "categories", names, list(layout.other))
        no_answer = per_item(missing, "missing", names, list(layout.other))
        self._missing = MissingCodes.learn({**layout.other, **measured}, no_answer, notes.value_labels)
        self._set_persons(layout)
        persons = None if counts is None else self.counts[layout.cells[0] if layout.cells else slice(None)]
        values = {
            name: kinds.as_measurements(name, self._missing.checked(measured[name])) for name in measured
        }
        gauges = {name: kinds.measured_scale(name, cells, persons) for name, cells in values.items()}
        answers = _answers(layout, values, gauges)
        refuse_headings(answers, layout.columns[names[0]].index)
        evidence = [
            Evidence.gather(each, persons, kinds.BANDS, [], {})
            if each.item in gauges
            else Evidence.gather(
                each,
                persons,
                declared.get(each.item, None if each.item in special else declared.get(None)),
                no_answer.get(None, []) + no_answer.get(each.item, []),
                notes.value_labels.get(each.item, {}),
            )
            for each in answers
        ]
        evidence = [kinds.with_any_order(each) if each.item in special else each for each in evidence]
        refuse_lost_orders(evidence, notes.lost_orders)
        scales = infer_scales(evidence, items_named=items is not None)
        self._scales = {
            name: replace(scale, kind=special.get(name, ORDINAL)) for name, scale in scales.items()
        } | gauges
        self._set_answers(self, answers, values, layout, notes.value_labels)
        self.item_labels = {item: label for item, label in notes.item_labels.items() if item in names}
        self.item_labels |= {str(item): str(label) for item, label in (item_labels or {}).items()}
        refuse_misordered_answers(self, evidence)
        warn_of_twins(self)
        warn_of_empty_variables(self)

    @property
    def items(self) -> list[str]:
        """The names of the items."""
        return list(self._scales)

    @property
    def kinds(self) -> dict[str, str]:
        """Whether each item is "ordinal", "continuous" or "nominal"."""
        return {item: scale.kind for item, scale in self._scales.items()}

    @property
    def spans(self) -> np.ndarray:
        """The measurements as narrow boxes, which the likelihoods take."""
        return kinds.spans(self.measurements, list(self._scales.values()))

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self._scales)

    @property
    def n_occasions(self) -> int:
        """The number of occasions: 1 for two-way data."""
        return 1 if self.occasions is None else len(self.occasions)

    @property
    def n_persons(self) -> int:
        """The number of persons: the sum of the counts."""
        return int(self.counts.sum())

    @property
    def variables(self) -> list[str]:
        """The names of the columns of `codes`: the items, or ``item@occasion``."""
        if self.occasions is None:
            return self.items
        return [f"{item}@{occasion}" for occasion in self.occasions for item in self._scales]

    @property
    def categories(self) -> dict[str, list[Any]]:
        """Each item's category labels, lowest first."""
        return {item: list(scale.labels) for item, scale in self._scales.items()}

    @property
    def n_categories(self) -> np.ndarray:
        """Each item's number of categories."""
        return np.array([len(scale.labels) for scale in self._scales.values()])

    @property
    def category_values(self) -> dict[str, np.ndarray]:
        """Each item's numeric codes; ranks from 1 for text labels."""
        return {item: scale.values for item, scale in self._scales.items()}

    def values(self) -> np.ndarray:
        """The answers as `category_values` or as measured, NaN if missing, in the shape of `codes`."""
        values = np.empty(self.codes.shape)
        for variable, points in enumerate(list(self.category_values.values()) * self.n_occasions):
            values[:, variable] = np.append(points, np.nan)[self.codes[:, variable]]
        return (
            np.where(np.isnan(self.measurements), values, self.measurements)
            if self.measurements.size
            else values
        )

    def describe(self) -> pd.DataFrame:
        """A row per item: its categories in order, and how many answers are given and missing."""
        given = [self.counts[column >= 0].sum() for column in self.codes.T]
        answered = np.reshape(given, (self.n_occasions, self.n_items)).sum(axis=0)
        columns = {
            "categories": [str(scale) for scale in self._scales.values()],
            "answered": answered,
            "missing": self.n_persons * self.n_occasions - answered,
        }
        return pd.DataFrame(columns, index=pd.Index(self.items, name="item"))

    def __repr__(self) -> str:
        return overview(self)

    def encode(self, new: Any) -> Self:
        """Code new persons with these categories and missing codes.

        Parameters
        ----------
        new : DataFrame, array or OrdinalData
            Columns are matched by name, and others are ignored. An array is matched by position.
            Occasions that are absent count as missing.
        """
        if isinstance(new, OrdinalData):
            return self._recode(new)
        frame = as_frame(new, self.items, self.occasions)
        levels, is_table = (
            isinstance(frame.columns, pd.MultiIndex),
            isinstance(new, pd.DataFrame | pd.Series | dict),
        )
        column, wide = (self._occasion, self._wide) if is_table and not levels else (None, None)
        self._require_same_ways(bool(levels or column or wide))
        present = {*map(str, frame.columns.get_level_values(0)), *frame.index.names}
        result = copy.copy(self)
        ids = self._ids if column or present.issuperset(self._ids) else []
        layout = take_apart(frame, self.items, ids, Timing(column, wide, self.occasions, is_fitted=True), {})
        result._set_persons(layout)
        values = {
            name: kinds.as_measurements(
                name, self._missing.removed(layout.columns[name].to_frame(name))[name]
            )
            for name, kind in self.kinds.items()
            if kind == CONTINUOUS
        }
        labels = Notes.of(frame).by_item(layout.item_of).value_labels
        self._set_answers(result, _answers(layout, values, self._scales), values, layout, labels)
        return result

    def stacked(self) -> Self:
        """A panel as two-way data, with a row for each person and occasion, and no other columns."""
        size, occasions = len(self.codes), self.occasions or [0]
        result = self.take(np.arange(size).repeat(len(occasions)))
        result.codes, result.occasions = self.codes.reshape(size * len(occasions), -1), None
        result.measurements = self.measurements.reshape(
            len(result.codes), self.measurements.shape[1] // len(occasions)
        )
        levels = [result.index.get_level_values(level) for level in range(self.index.nlevels)]
        names = [*(name or "person" for name in self.index.names), self._occasion or "occasion"]
        result.index = pd.MultiIndex.from_arrays([*levels, occasions * size], names=names)
        result.other = pd.DataFrame(index=result.index)
        return result

    def sharpened(self) -> Self:
        """The same data with no allowance for heaped measurements, as plain densities take them."""
        result = copy.copy(self)
        result._scales = {
            item: replace(scale, width=kinds.LEAST_WIDTH * np.ptp(scale.anchors or [0.0]))
            for item, scale in self._scales.items()
        }
        return result

    def take(self, rows: Any, counts: Any = None) -> Self:
        """The rows at these positions, with the same categories and, optionally, other counts."""
        result = copy.copy(self)
        result.codes = np.ascontiguousarray(self.codes[rows])
        result.index, result.measurements = self.index[rows], self.measurements[rows]
        result.other = self.other.iloc[rows]
        result.counts = self.counts[rows] if counts is None else np.asarray(counts, dtype=np.int64)
        if self.weights is not None:
            result.weights = design.normalised(self.weights[rows], result.counts)
        result.cluster = None if self.cluster is None else self.cluster[rows]
        result.strata = None if self.strata is None else self.strata[rows]
        return result

    def align(self, values: Any, what: str, occasion: Any = None) -> Any:
        """Put a covariate or an outcome in the order of `index`, without its missing codes.

        Parameters
        ----------
        values : str, DataFrame, Series or array
            A name is that of a column of `other`. Persons are matched by the id columns if `values` has
            them, and otherwise by its index: the ids, or that of the table the data came from. An array is
            taken to be in order.
        what : str
            Names the values in error messages.
        occasion : optional
            Whose values to take, if they change over a person's occasions.
        """
        if occasion is not None:
            occasion = self._known_occasion(occasion)
        if isinstance(values, str):
            return self._missing.checked(named_column(self.other, values, what, occasion))
        is_labelled = isinstance(values, pd.DataFrame | pd.Series)
        values = values if is_labelled else as_labelled(values, what, self.index)
        table, times = pd.DataFrame(values).rename(columns=str), None
        if is_labelled and self._ids:
            table, times = traced(table, what, self._ids, self._occasion, self._source)
        if table.columns.has_duplicates:
            raise InputError(f"{what} has two columns of one name. Rename or drop one.")
        table = table.assign(**{name: self._missing.checked(column).array for name, column in table.items()})
        table = in_order(
            one_row_each(table, what, times, occasion) if self._ids else table, what, self.index, self._ids
        )
        return table if values.ndim == 2 else table.iloc[:, 0].rename(values.name)

    @classmethod
    def from_codes(cls, codes: np.ndarray, like: "OrdinalData") -> "OrdinalData":
        """New persons with the items and categories of `like`, from an array like its `codes`."""
        result = copy.copy(like)
        result.codes = np.ascontiguousarray(codes, dtype=np.int8)
        if like.measurements.size:
            raise InputError("Codes cannot stand for continuous items. Pass a table to encode.")
        index, result.measurements = pd.RangeIndex(len(codes)), np.zeros((len(codes), 0))
        result._set_persons(Layout({}, index, pd.DataFrame(index=index)))
        return result

    def to_dataset(self) -> "xr.Dataset":
        """Everything but `other`, in a form that netCDF can store."""
        import xarray as xr

        coding = {
            "scales": {item: asdict(scale) for item, scale in self._scales.items()},
            "occasions": self.occasions,
            "item_labels": self.item_labels,
            "id": self._ids,
            "occasion": self._occasion,
            "wide": self._wide,
            "other_missing": asdict(self._missing),
        }
        by_row = {name: ("row", values) for name in _BY_ROW if (values := getattr(self, name)) is not None}
        by_cell = {"codes": self.codes} | (
            {"measurements": self.measurements} if self.measurements.size else {}
        )
        return xr.Dataset(
            {
                **{name: (("row", "variable"), values) for name, values in by_cell.items()},
                **by_row,
                **netcdf.index_variables(self.index),
            },
            coords={"variable": self.variables},
            attrs={"coding": json.dumps(coding)},
        )

    @classmethod
    def from_dataset(cls, dataset: "xr.Dataset") -> Self:
        """The data that `to_dataset` stored."""
        coding = json.loads(dataset.attrs["coding"])
        data = cls.__new__(cls)
        data._scales = {item: Scale(**scale) for item, scale in coding["scales"].items()}
        data.occasions, data.item_labels = coding["occasions"], coding["item_labels"]
        data._ids, data._occasion, data._source = coding["id"], coding["occasion"], None
        data._wide, data._missing = coding.get("wide"), MissingCodes(**coding.get("other_missing", {}))
        data.codes = np.ascontiguousarray(dataset["codes"].to_numpy(), dtype=np.int8)
        data.measurements = (
            dataset["measurements"].to_numpy()
            if "measurements" in dataset
            else np.zeros((len(data.codes), 0))
        )
        for name in _BY_ROW:
            setattr(data, name, dataset[name].to_numpy() if name in dataset else None)
        data.index = netcdf.stored_index(dataset)
        data.other = pd.DataFrame(index=data.index)
        return data

    def _set_persons(self, layout: Layout) -> None:
        self.index, self._source = layout.index, layout.source
        other = self._missing.removed(layout.other)
        if layout.cells and layout.occasions and layout.source and layout.source.occasions is not None:
            self.other = over_occasions(other, layout.cells, layout.occasions, layout.index)
        else:
            self.other = other.set_axis(layout.index)
        given = layout.design
        self.counts = np.ones(len(self.index), dtype=np.int64)
        self.weights = self.cluster = self.strata = None
        if "counts" in given:
            self.counts = design.checked_counts(given["counts"])
        if "weights" in given:
            self.weights = design.checked_weights(given["weights"], self.counts)
        if "strata" in given:
            self.strata = design.group_numbers(given["strata"], "strata")
        if "cluster" in given:
            self.cluster = design.group_numbers(given["cluster"], "cluster", within=self.strata)

    def _set_answers(
        self,
        result: Self,
        answers: list[Answers],
        values: dict[str, np.ndarray],
        layout: Layout,
        value_labels: dict[str, Any],
    ) -> None:
        """Give `result` the codes of the answers, and the continuous items' values."""

        def by_person(columns: list[np.ndarray], blank: float) -> np.ndarray:
            by_cell = np.ascontiguousarray(np.array(columns).T)
            if layout.cells is None:
                return by_cell
            persons, occasions = layout.cells
            cells = np.full((len(layout.index), self.n_occasions, self.n_items), blank, by_cell.dtype)
            cells[persons, self._places(layout.occasions)[occasions]] = by_cell
            return cells.reshape(len(cells), -1)

        columns = [self._scales[each.item].encode(each, value_labels.get(each.item, {})) for each in answers]
        result.codes, nothing = by_person(columns, -1), np.full(len(columns[0]), np.nan)
        result.measurements = np.zeros((len(result.codes), 0))
        if values:
            result.measurements = by_person([values.get(item, nothing) for item in self._scales], np.nan)

    def _places(self, occasions: list[Label] | None) -> np.ndarray:
        """Where these occasions stand among the data's own."""
        if occasions is None or self.occasions is None:
            return np.zeros(1, dtype=int)
        if unknown := [when for when in occasions if when not in self.occasions]:
            raise InputError(
                f"The new data have the occasions {listing(unknown)}, but the fitted ones are "
                f"{listing(self.occasions, 12)}. Rename them or leave them out."
            )
        return np.array([self.occasions.index(when) for when in occasions])

    def _known_occasion(self, occasion: Any) -> Label:
        known = {key_of(when): when for when in self.occasions or []}
        if (key := key_of(occasion_label(occasion))) not in known:
            raise InputError(
                f"occasion={occasion!r} is not among the data's occasions "
                f"({listing(known.values(), 12) or 'none'}). Name one of those, or leave it out."
            )
        return known[key]

    def _require_same_ways(self, three_way: bool) -> None:
        if three_way and self.occasions is None:
            raise InputError("The new data have occasions, but the fitted data have none. Pass one occasion.")
        if not three_way and self.occasions is not None:
            raise InputError(
                f"The fitted data have the occasions {listing(self.occasions)}, but the new data have none. "
                "Pass them in the same layout, or as OrdinalData(table, id=..., occasion=...)."
            )

    def _recode(self, new: "OrdinalData") -> Self:
        result = copy.copy(self)
        for name in ("codes", "measurements", "index", "other", "_source", *_BY_ROW):
            setattr(result, name, getattr(new, name))
        result._ids, result._occasion, result._wide = new._ids, new._occasion, new._wide
        result.other = self._missing.removed(new.other)
        if list(new._scales.items()) == list(self._scales.items()) and new.occasions == self.occasions:
            return result
        self._require_same_ways(new.occasions is not None)
        if absent := [item for item in self._scales if item not in new._scales]:
            raise InputError(f"The new data lack the items {listing(absent)}. Add them to items=.")
        if unlike := [
            item
            for item, kind in self.kinds.items()
            if (kind == CONTINUOUS) != (new.kinds[item] == CONTINUOUS)
        ]:
            raise InputError(
                f"{listing(unlike)} is continuous in only one of the data sets. Use the same continuous=."
            )
        n_rows, answers, values, labels = len(new.codes), [], {}, {}
        for item, scale in self._scales.items():
            cells, source = slice(new.items.index(item), None, new.n_items), new._scales[item]
            if scale.kind == CONTINUOUS:
                values[item] = new.measurements[:, cells].ravel()
                answers.append(kinds.banded(item, values[item], scale))
                continue
            column = pd.Categorical.from_codes(
                new.codes[:, cells].ravel(), pd.Index(source.labels, dtype=object)
            )
            labels[item] = dict(zip(source.numbers or [], map(str, source.labels), strict=False))
            answers.append(Answers.from_column(item, pd.Series(column)))
        places = np.divmod(np.arange(n_rows * new.n_occasions), new.n_occasions)
        self._set_answers(
            result, answers, values, Layout({}, new.index, new.other, {}, new.occasions, places), labels
        )
        return result


def _answers(layout: Layout, values: dict[str, np.ndarray], scales: dict[str, Scale]) -> list[Answers]:
    return [
        kinds.banded(item, values[item], scales[item])
        if item in values
        else Answers.from_column(item, column)
        for item, column in layout.columns.items()
    ]
