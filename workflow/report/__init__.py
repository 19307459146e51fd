"""A study's report: one page that works offline."""

from outcouple.workflow.report.page import render_report

__all__ = ["render_report"]
