"""From saved records to statistics, tables, figures and pages. Nothing here runs a policy or a simulator."""
