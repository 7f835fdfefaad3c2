"""Reads the options of a built-in system, which come as strings."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec

from corefbench.errors import CorefbenchError, excerpt

Count = Annotated[int, msgspec.Meta(ge=0)]
System = TypeVar("System")
_SWITCHES = {
    **dict.fromkeys(["true", "yes", "on", "1"], "true"),
    **dict.fromkeys(["false", "no", "off", "0"], "false"),
}


def typed_options(factory: Callable[..., System]) -> Callable[..., System]:
    """Convert each option to the type of its keyword. An empty one keeps its default."""
    signature = inspect.signature(factory)

    @wraps(factory)
    def convert(**options: object) -> System:
        kinds = {name: signature.parameters[name].annotation for name in options}
        return factory(**{n: converted(n, v, kinds[n]) for n, v in options.items() if v != ""})

    convert.__signature__ = signature  # type: ignore[attr-defined]
    return convert


def converted(name: str, value: object, kind: Any) -> Any:
    text = str(value) if kind is str else str(value).strip().lower()
    kinds = (kind, *get_args(kind))
    choices = [word for k in kinds if get_origin(k) is Literal for word in get_args(k)]
    choices = ["true", "false"] if bool in kinds else choices
    if "true" in choices:
        text = _SWITCHES.get(text, text)
    try:
        return msgspec.convert(text, kind, strict=False)
    except msgspec.ValidationError as error:
        advice = f"Choose {' or '.join(choices)}" if choices else error
        raise CorefbenchError(f"the option {name} cannot be {excerpt(value)}. {advice}.") from None
