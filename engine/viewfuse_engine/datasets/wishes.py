"""Works out which of the user's options apply to each file and each view."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Any

from viewfuse_engine.datasets.options import DatasetOptions, ViewOptions
from viewfuse_engine.datasets.readers.request import Hints
from viewfuse_engine.datasets.schema import Schema, SourceSchema
from viewfuse_engine.datasets.source import listed
from viewfuse_engine.datasets.tables import spelling
from viewfuse_engine.errors import InputError

# These say how to read a file, and are kept for new samples.
READING = ("header", "skip_rows", "delimiter", "encoding", "day_first", "missing_values")
# These belong to a table, so the views cut from it share them.
_SHARED = (
    *READING,
    "decimal",
    "ids",
    "id_column",
    "column_names",
    "transpose",
    "reference_column",
    "describe_columns",
)
_INHERITED = ("types", "exclude")
_NO_OPTIONS = ViewOptions()


def _given(options: ViewOptions | None, fields: Collection[str] | None = None) -> dict[str, Any]:
    found = {} if options is None else {name: getattr(options, name) for name in options.model_fields_set}
    return {
        name: value for name, value in found.items() if value is not None and (not fields or name in fields)
    }


def _made(fields: Mapping[str, Any]) -> ViewOptions:
    return _NO_OPTIONS.model_copy(update=fields)


def _cuts(options: ViewOptions) -> bool:
    return bool(options.columns or options.pivot or options.aggregate)


class Wishes:
    """With a schema, the views are those of the fit, and options only say how to read the new files."""

    def __init__(self, options: DatasetOptions, schema: Schema | None) -> None:
        self.options = options
        self.schema = schema
        # The name of the upload, if there is just one.
        self.only: str | None = None
        # The container that each of its views came in.
        self.container: dict[str, str] = {}

    def ignored(self, name: str) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in self.options.ignore)

    def knows(self, name: str) -> bool:
        views = self.options.views
        in_fit = self.schema is not None and self.schema.source(name) is not None
        is_named = name in views or name in self.options.relation_files
        return in_fit or is_named or any(view.source == name for view in views.values())

    def side_files(self) -> set[str]:
        views = self.options.views.values()
        named = [self.options.ids, *(view.ids for view in views), *(view.column_names for view in views)]
        return {name for name in named if isinstance(name, str)}

    def fitted(self, name: str) -> SourceSchema | None:
        if self.schema is None:
            return None
        if (
            (found := self.schema.source(name)) is None
            and name == self.only
            and len(self.schema.sources) == 1
        ):
            return next(iter(self.schema.sources.values()))
        return found

    def shared(self, name: str, fitted: SourceSchema | None) -> ViewOptions:
        layers = [self.options.views.get(self.container.get(name, "")), *self._entries(name).values()]
        fields = dict(fitted.options) if fitted else {}
        described: list[str | int] = []
        for layer in layers:
            fields |= _given(layer, _SHARED)
            described += layer.describe_columns if layer else []
        return _made(fields | {"describe_columns": described})

    def views(self, name: str, fitted: SourceSchema | None) -> dict[str, ViewOptions]:
        if fitted is not None:
            return {view: ViewOptions.model_validate(fields) for view, fields in fitted.views.items()}
        entries = self._entries(name)
        own = entries.pop(name, None)
        around = _given(self.options.views.get(self.container.get(name, "")))
        views = {
            view: _made(around | _given(own, _INHERITED) | _given(entry)) for view, entry in entries.items()
        }
        if not views or (own is not None and (_cuts(own) or own.kind)):
            return {name: _made(around | _given(own))} | views
        return views

    def hints(self, name: str) -> Hints:
        if name in self.options.relation_files:
            return Hints(ViewOptions(header=False, skip_rows=0), frozenset([0, 1, 2]), named_in_options=True)
        fitted = self.fitted(name)
        shared, views = self.shared(name, fitted), list(self.views(name, fitted).values())
        refs: list[Any] = [shared.id_column, shared.reference_column, self.options.id_column]
        refs += [self.options.reference_column, fitted and fitted.id_column]
        for view in views:
            refs += [
                view.source_column,
                view.target_column,
                view.layer_column,
                view.pivot and view.pivot.column,
            ]
            refs += [column for column, kind in view.types.items() if kind != "number"]
        is_graph = any(view.kind == "graph" for view in views)
        return Hints(
            shared.model_copy(update={"kind": "graph" if is_graph else None}),
            frozenset(ref for ref in refs if ref is not None and ref is not False),
            frozenset(map(spelling.folded, fitted.names or ())) if fitted and fitted.named else frozenset(),
            self.knows(name),
        )

    def check_names(self, sources: Collection[str]) -> None:
        claimed = {view for name in sources for view in self._entries(name)} | set(self.container.values())
        for name, view in self.options.views.items():
            if name in claimed or (self.schema is not None and self.schema.source(name) is not None):
                continue
            if view.source is None:
                text = f"There are options for a view '{name}', but nothing of that name was uploaded"
                remedy = " To cut a view from a table, give its `source`." * _cuts(view)
            else:
                text, remedy = (
                    f"The `source` of '{name}' is '{view.source}', but nothing of that name was uploaded",
                    "",
                )
            raise InputError("unknown_view", f"{text}. There are: {listed(sources, 20)}.{remedy}", view=name)

    def _entries(self, name: str) -> dict[str, ViewOptions]:
        """The options of a source itself, and of the views cut from it."""
        return {
            view: entry
            for view, entry in self.options.views.items()
            if (entry.source or view) == name or (entry.source is None and name == self.only and _cuts(entry))
        }
