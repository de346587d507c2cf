"""The console and the report's page. Both draw with the modules in static/shared and static/report."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
# No script may turn text into markup, and nothing loads that a page's own rules do not allow.
BASE_POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"


def page_headers(policy: str) -> dict[str, str]:
    return {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'", "Cache-Control": "no-cache"}
