"""Rewrites the catalogue in methods.md from the methods' declarations: `python -m docs.methods_table`."""

from itertools import groupby
from pathlib import Path

from viewfuse_engine.methods import catalogue
from viewfuse_engine.methods.declaration import Capabilities, Method

PAGE = Path(__file__).with_name("methods.md")
MARK = "<!-- The rest of this page is generated: python -m docs.methods_table -->"


def takes(can: Capabilities) -> str:
    facts = [" or ".join(can.kinds)]
    if can.min_views == can.max_views:
        facts.append(f"exactly {can.min_views} view{'s' * (can.min_views > 1)}")
    elif can.max_views:
        facts.append(f"{can.min_views} to {can.max_views} views")
    elif can.min_views > 1:
        facts.append(f"{can.min_views} or more views")
    if can.max_samples:
        facts.append(f"up to {can.max_samples:,} samples")
    flags = {
        "missing views": can.missing_views,
        "`view_weights`": can.view_weights,
        "unmapped views and `links`": "links" in can.relations,
        "`main_graph`": "main_graph" in can.relations,
        "CUDA": "cuda" in can.devices,
    }
    flags |= {"chooses k": can.n_clusters == "chooses", "takes no k": can.n_clusters == "finds"}
    return "; ".join(facts + [name for name, holds in flags.items() if holds])


def gives(can: Capabilities) -> str:
    curve = "monotone curve" if can.curve and can.curve.monotone else "curve"
    flags = {
        "predict": can.predict,
        "labels by view": can.view_labels,
        "confidence": can.confidence,
        "embedding": can.embedding,
        curve: can.curve,
    }
    return ", ".join(name for name, holds in flags.items() if holds)


def row(method: Method) -> str:
    params = ", ".join(f"`{name}`" for name in method.params.model_fields)
    about = f"{method.summary} *{method.reference}*"
    cells = f"`{method.id}`", about, takes(method.capabilities), gives(method.capabilities), params
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def page() -> str:
    lines = [PAGE.read_text().partition(MARK)[0] + MARK]
    for family, methods in groupby(catalogue.all_methods().values(), lambda method: method.family):
        lines += [
            "",
            f"### {family}",
            "",
            "| Method | What it does | Takes | Gives | Parameters |",
            "|---" * 5 + "|",
        ]
        lines += map(row, methods)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
