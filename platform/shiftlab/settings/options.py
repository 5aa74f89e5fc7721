"""Plug-ins' own settings. A method lists them in its `Options`, and a function as arguments with defaults."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from functools import partial
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from shiftlab.errors import InputError
from shiftlab.plugins import load_plugin, option_names
from shiftlab.settings.declaration import Declaration
from shiftlab.settings.fields import Schedule
from shiftlab.settings.typed_input import read_setting, read_value


def method_options(method: type[Declaration], values: dict[str, Any]) -> dict[str, Any]:
    """Every option of the method, typed and checked. `values` are by dotted key, as they were written."""
    hints = get_type_hints(method.Options)
    options = {item.name: _read_option(item, hints[item.name], values) for item in fields(method.Options)}
    first = {name: value.points[0][1] if isinstance(value, Schedule) else value for name, value in options.items()}
    _check_limits(method.Options, first)
    for name, value in options.items():
        for _, point in value.points if isinstance(value, Schedule) else ():
            _check_limits(method.Options, first | {name: point})
    return options


def given_option(method: type[Declaration], key: str, values: dict[str, Any]) -> Any:
    """One of them, typed."""
    (item,) = (item for item in fields(method.Options) if key == f"options.{item.name}")
    return _read_option(item, get_type_hints(method.Options)[item.name], values)


def _read_option(item: Field, hint: Any, values: dict[str, Any]) -> Any:
    key = f"options.{item.name}"
    if key not in values and item.default is MISSING:
        raise InputError(f"{key}: has no default, so the spec must give it.")
    return read_setting(key, hint, item.metadata, values.get(key, item.default))


def _check_limits(options: type, values: dict[str, Any]) -> None:
    try:
        TypeAdapter(options).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(["options", *map(str, first["loc"][:1])])
        raise InputError(f"{key}: {first['input']!r} is not allowed. {first['msg']}.") from None


def function_options(name: str, values: dict[str, Any]) -> dict[str, Any]:
    """Those of `values` that the function takes. Its other arguments keep their defaults, which its code states."""
    function = load_plugin(name)
    parameters = inspect.signature(function, eval_str=True).parameters
    return {
        option: _reader(parameters[option])(values[f"options.{option}"])
        for option in option_names(function)
        if f"options.{option}" in values
    }


def _reader(parameter: inspect.Parameter) -> Callable[[Any], Any]:
    """By the argument's annotation or, if it has none, by the type of its default."""
    key, default = f"options.{parameter.name}", parameter.default
    if parameter.annotation is not parameter.empty:
        return partial(read_value, key, parameter.annotation)
    if isinstance(default, bool | int | float | str):
        return partial(read_value, key, type(default))
    raise InputError(f"{key}: its type is unknown. Annotate that argument, as in `{parameter.name}: float = ...`.")
