"""One file per suite of tasks. A suite of your own subclasses `Suite`; docs/guides/new-suite.md is the guide."""

from shiftlab.settings.suite import Suite

__all__ = ["Suite"]
