"""From the designs' results to tables, figures and the report."""
