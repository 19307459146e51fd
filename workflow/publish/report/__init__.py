"""A study's report: one page that works offline."""

from outcouple.workflow.publish.report.page import render_report

__all__ = ["render_report"]
