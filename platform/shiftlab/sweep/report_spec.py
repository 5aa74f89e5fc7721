"""A spec's `report` section."""

from typing import Any, get_type_hints

from shiftlab.errors import InputError, nearest
from shiftlab.settings.typed_input import read_value, spelled
from shiftlab.store.presentation import Presentation


def take_report(document: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Takes its keys out of both, and returns their typed values."""
    given: dict[str, Any] = {}
    for layer in (document, overrides):
        section = layer.pop("report", None) or {}
        if not isinstance(section, dict):
            raise InputError(f"report: {section!r} should hold settings, as in `report: {{labels: {{drq: DrQ}}}}`.")
        given |= {spelled(key): value for key, value in section.items()}
        given |= {key.removeprefix("report."): layer.pop(key) for key in list(layer) if key.startswith("report.")}
    hints = get_type_hints(Presentation)
    for key in given.keys() - hints.keys():
        raise InputError(f"report.{key}: is no setting. {nearest(key, hints)}")
    return {
        key: _labels(value) if key == "labels" else read_value(f"report.{key}", hints[key], value)
        for key, value in given.items()
    }


def _labels(given: Any) -> dict[str, str]:
    if not isinstance(given, dict):
        raise InputError(f"report.labels: {given!r} should map arms to texts, as in `{{drq: DrQ}}`.")
    return {str(arm): read_value(f"report.labels.{arm}", str, text) for arm, text in given.items()}
