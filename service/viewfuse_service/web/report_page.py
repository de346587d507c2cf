"""Puts a report, its styles and its scripts into one HTML file."""

import base64
import hashlib
import html
import re
from functools import cache
from pathlib import Path
from string import Template

from fastapi.responses import HTMLResponse

from viewfuse_service.report import Report
from viewfuse_service.web import BASE_POLICY, STATIC, page_headers

IMPORT = re.compile(r'^import [^;]+ from "([^"]+)";\n', re.MULTILINE)
LIBRARY = STATIC / "vendor" / "chart.js"


def response(report: Report) -> HTMLResponse:
    template, assets = _template()
    result = report.result
    page = template.substitute(
        assets,
        title=html.escape(report.name or report.dataset_name or report.job_id),
        summary=f"{result.n_clusters:,} clusters among {sum(result.sizes) + result.n_noise:,} samples",
        # Without a "<", no text of the user's can end the element that holds it.
        data=report.model_dump_json().replace("<", "\\u003c"),
    )
    disposition = {"Content-Disposition": f'inline; filename="report-{report.job_id}.html"'}
    return HTMLResponse(page, headers=page_headers(assets["policy"]) | disposition)


@cache
def _template() -> tuple[Template, dict[str, str]]:
    code = _text(LIBRARY / "chart.umd.min.js").partition("//# sourceMappingURL")[0]
    library = f"/*\n{_text(LIBRARY / 'LICENSE.md')}*/\n{code}"
    script = "\n".join(IMPORT.sub("", _text(path)) for path in _modules(STATIC / "report" / "main.js"))
    styles = "\n".join(_text(STATIC / "styles" / name) for name in ("base.css", "report.css"))
    policy = f"{BASE_POLICY}; script-src {_hash(library)} {_hash(script)}; style-src {_hash(styles)}"
    assets = {"library": library, "script": script, "styles": styles, "policy": policy}
    return Template(_text(Path(__file__).with_name("report.html"))), assets


def _modules(path: Path) -> list[Path]:
    """It and all that it imports, each after its own imports. Joined, they share their top-level names."""
    imported = [(path.parent / name).resolve() for name in IMPORT.findall(_text(path))]
    return list(dict.fromkeys([*(module for each in imported for module in _modules(each)), path]))


def _text(path: Path) -> str:
    return path.read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
