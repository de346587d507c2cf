"""How users say what their files mean. The API imports this, so it needs nothing but pydantic."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr, model_validator

TEN_YEARS = 10 * 365 * 24 * 3600

# A name, or a position from 0; -1 is the last column.
ColumnRef = StrictStr | StrictInt
Label = StrictStr | StrictInt
ColumnType = Literal["number", "category", "date", "text"]
Aggregate = Literal["sum", "mean", "min", "max", "count"]


class Limits(BaseModel):
    max_unpacked_bytes: int
    max_rows: int
    max_columns: int
    max_views: int


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Pivot(_Options):
    """Turns many rows an id into one row an id, with a column for each value of `column`."""

    column: ColumnRef = Field(description="Its values become the columns, such as the product bought.")
    value: ColumnRef | None = Field(None, description="The numbers to combine. Without it, rows are counted.")
    aggregate: Aggregate = Field("sum", description="How the values of one cell are combined.")


class ViewOptions(_Options):
    """All are optional: what is left out is worked out from the file."""

    kind: Literal["features", "graph"] | None = Field(
        None, description="A graph is a square matrix of links, or a list of edges."
    )
    source: str | None = Field(None, description="The uploaded table to cut this view from.")
    columns: list[ColumnRef] | None = Field(
        None, min_length=1, description="Names, positions, patterns (`spend_*`) or ranges (`0:76`) to use."
    )
    exclude: list[ColumnRef] = Field([], description="Columns to leave out, written like `columns`.")
    types: dict[str, ColumnType] = Field({}, description="The type of a column, by name or pattern.")
    ids: list[Label] | str | None = Field(
        None, description="An id a row, or the name of an uploaded file that lists them."
    )
    id_column: ColumnRef | Literal[False] | None = Field(
        None, description="The column of ids; `false` if there is none."
    )
    column_names: list[str] | str | None = Field(
        None, description="A name a column, or the name of an uploaded file that lists them."
    )
    reference_column: ColumnRef | None = Field(
        None, description="Known labels: kept out of every fit and used only for scoring."
    )
    describe_columns: list[ColumnRef] = Field([], description="Profiled per cluster but never fitted.")
    transpose: StrictBool | None = Field(None, description="Whether the file holds a column a sample.")
    sparse: StrictBool | None = Field(None, description="Whether to hold it sparse and treat it as counts.")

    header: StrictBool | None = Field(None, description="Whether the table starts with column names.")
    skip_rows: int | None = Field(None, ge=0, le=10_000, description="Rows above the table.")
    delimiter: str | None = Field(
        None, pattern=r"^[\t !#-~]$", description="One character. A space stands for any run of spaces."
    )
    encoding: str | None = Field(None, max_length=40, description="Such as `cp1252`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    day_first: StrictBool | None = Field(None, description="Whether 01/02/2024 is in February.")
    missing_values: list[str] = Field([], description="Further spellings of an empty cell, such as `-999`.")

    pivot: Pivot | None = Field(None, description="Makes a sparse view of a long table.")
    aggregate: StrictBool | dict[str, Aggregate] = Field(
        False,
        description="Combines the rows of each id: sums numbers, joins text, counts categories and keeps the "
        "latest date. An object gives other rules, by column.",
    )
    absent: Literal["unknown", "zero"] | None = Field(
        None, description="What it means to have no rows here: `zero` in long tables, otherwise `unknown`."
    )

    source_column: ColumnRef | None = Field(None, description="Where an edge starts.")
    target_column: ColumnRef | None = Field(None, description="Where an edge ends.")
    weight_column: ColumnRef | Literal[False] | None = Field(
        None, description="An edge's weight; `false` to give each edge weight 1."
    )
    layer_column: ColumnRef | Literal[False] | None = Field(
        None, description="Makes a view of each of its values; `false` to merge the layers."
    )
    period: Literal["day", "week", "month", "quarter", "year"] | None = Field(
        None, description="Groups a `layer_column` of dates."
    )
    directed: StrictBool = Field(
        False, description="Whether the two directions of a link add up. Otherwise the larger one counts."
    )


Weight = Annotated[float, Field(allow_inf_nan=False)]
# The name of an uploaded table, or its rows: the two ends of a link and, optionally, its weight.
LinkRows = str | Annotated[list[tuple[Label, Label] | tuple[Label, Label, Weight]], Field(min_length=1)]


class LinkTable(_Options):
    """Ties samples of one view to samples of another."""

    views: tuple[str, str] = Field(description="The views of the table's first and second column.")
    table: LinkRows = Field(
        description="The name of an uploaded table, or its rows: an id in each view and, optionally, a weight. "
        "A negative weight says that the two do not belong together."
    )
    header: StrictBool | None = Field(None, description="Whether the table starts with column names.")

    @model_validator(mode="after")
    def _between_views(self) -> Self:
        if self.views[0] == self.views[1]:
            raise ValueError("links tie two different views; links within one view are a graph view")
        return self


class _DatasetFields(_Options):
    name: str | None = Field(None, max_length=200)
    expires_in: int | None = Field(
        None, ge=1, le=TEN_YEARS, description="Seconds until it is deleted. By default it is kept."
    )
    ids: list[Label] | str | None = Field(
        None, description="As a view's `ids`, for every view that has none of its own."
    )
    id_column: ColumnRef | Literal[False] | None = Field(
        None, description="As a view's `id_column`, for every table."
    )
    reference_column: ColumnRef | None = Field(
        None, description="As a view's `reference_column`, for every table that has it."
    )
    describe_columns: list[ColumnRef] = Field(
        [], description="As a view's `describe_columns`, for every table that has them."
    )
    reference: Annotated[list[Label | None], Field(min_length=1)] | str | None = Field(
        None,
        description="Known labels, for scoring only: one a row, or the name of an uploaded file of them.",
    )
    population: str | None = Field(
        None, description="The view whose ids are the samples. By default, the ids of all views are."
    )
    ignore: list[str] = Field(
        [], description="Names or patterns of files, sheets and variables to pass over."
    )
    links: list[LinkTable] = Field([], max_length=1000, description="For the methods cmvnmf and cgc.")
    unmapped: StrictBool | None = Field(
        None,
        description="Whether each file has samples of its own, and is not joined to the others. By default, it is "
        "so where there are `links`.",
    )
    main_graph: LinkRows | None = Field(
        None,
        description="For nonclus, how alike the views are: the name of an uploaded table, or its rows of two views "
        "and, optionally, a weight.",
    )

    @property
    def is_unmapped(self) -> bool:
        return bool(self.links) if self.unmapped is None else self.unmapped

    @property
    def relation_files(self) -> set[str]:
        return {
            name for name in (self.main_graph, *(link.table for link in self.links)) if isinstance(name, str)
        }


class DatasetOptions(_DatasetFields):
    views: dict[str, ViewOptions] = Field({}, description="By the name of the part, sheet or variable.")


Rows = list[list[Any] | dict[str, Any] | None]


class JsonView(ViewOptions):
    data: Rows | None = Field(None, description="The rows. Leave it out in a view cut from a `source`.")


class JsonDataset(_DatasetFields):
    """A dataset sent as one JSON document."""

    views: dict[str, Rows | JsonView] = Field(
        min_length=1,
        description="A view is its rows (arrays or records, with null for a sample that lacks the view), or "
        "an object with the rows as `data` and any view options.",
        examples=[{"a": [[1, 2], [3, 4]], "b": [{"plan": "basic"}, {"plan": "plus"}]}],
    )
