"""What a file says about its columns besides their values. It travels in the table's ``attrs``."""

from dataclasses import asdict, dataclass, field

import pandas as pd

from .answers import Label, as_label

type ValueLabels = dict[Label, str]


@dataclass
class Notes:
    """The notes on one table, by column name."""

    value_labels: dict[str, ValueLabels] = field(default_factory=dict)
    item_labels: dict[str, str] = field(default_factory=dict)
    lost_orders: list[str] = field(default_factory=list)  # ordered columns whose order the file left out
    not_items: list[str] = field(default_factory=list)  # columns that are never items by default

    @classmethod
    def of(cls, table: pd.DataFrame) -> Notes:
        notes = cls(**{name: table.attrs[name] for name in asdict(cls()) if name in table.attrs})
        notes.value_labels = {  # Parquet stores the codes as text
            name: {as_label(code): label for code, label in labels.items()}
            for name, labels in notes.value_labels.items()
        }
        return notes

    def by_item(self, item_of: dict[str, str]) -> Notes:
        """The notes with those on the columns of a wide panel under their items; the first column's win."""

        def renamed[T](entries: dict[str, T]) -> dict[str, T]:
            return {item_of.get(name, name): entry for name, entry in reversed(entries.items())}

        if not item_of:
            return self
        lost = [item_of.get(name, name) for name in self.lost_orders]
        value_labels = self.value_labels | renamed(self.value_labels)
        return Notes(value_labels, renamed(self.item_labels), lost, self.not_items)

    def attached_to(self, table: pd.DataFrame) -> pd.DataFrame:
        table.attrs |= {name: entries for name, entries in asdict(self).items() if entries}
        return table
