"""Reads what a page shows."""

HOSTILE = "</script><img src=x onerror=alert(1)><!--$title"


def section(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True))


def figure(page, title):
    return page.locator(".figures > div").filter(has=page.get_by_text(title, exact=True)).locator("dd")


def drawn(page, title):
    """The data of a section's chart, as Chart.js holds it."""
    return (
        section(page, title)
        .locator("chart-box")
        .first.evaluate("box => box.chart.data.datasets.map(layer => [...layer.data])")
    )


def csv_file(name, array):
    header = ",".join(["id", *(f"{name}{j}" for j in range(array.shape[1]))])
    lines = [",".join([f"s{i}", *map(str, row)]) for i, row in enumerate(array)]
    return {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": "\n".join([header, *lines]).encode()}
