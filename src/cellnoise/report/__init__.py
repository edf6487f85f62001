"""Results as HTML: a page that stands alone, and a compact view for notebooks."""

from cellnoise.report.page import save_report

__all__ = ["save_report"]
