"""The released path of `render_report`."""

from outcouple.workflow.publish.report import render_report

__all__ = ["render_report"]
