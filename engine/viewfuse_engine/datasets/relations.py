"""What ties views together other than shared samples: links between samples, and a graph over the views."""

from dataclasses import dataclass, field, replace

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.stored import storable


@storable("relations")
@dataclass(frozen=True, eq=False)
class Relations:
    """An ordinary dataset has none."""

    # Symmetric, over all samples: positive where two belong together, negative where they must not.
    links: Sparse | None = None
    # Symmetric and non-negative, over the views in `main_nodes`.
    main_graph: Floats | None = None
    main_nodes: list[str] = field(default_factory=list)
    # Where views are unmapped: what was put before each view's own ids to make them the dataset's.
    id_prefixes: dict[str, str] = field(default_factory=dict)

    @property
    def given(self) -> set[str]:
        return {name for name in ("links", "main_graph") if getattr(self, name) is not None}

    def take(self, samples: Ints) -> "Relations":
        return self if self.links is None else replace(self, links=self.links[samples][:, samples])


NO_RELATIONS = Relations()
