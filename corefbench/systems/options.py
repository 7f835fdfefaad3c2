"""Reads the options of a built-in system, which come as strings."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec

from corefbench.errors import CorefbenchError, excerpt

Count = Annotated[int, msgspec.Meta(ge=0)]
System = TypeVar("System")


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
    try:
        return msgspec.convert(text, kind, strict=False)
    except msgspec.ValidationError as error:
        choices = [get_args(k) for k in (kind, *get_args(kind)) if get_origin(k) is Literal]
        advice = f"Choose {' or '.join(choices[0])}" if choices else error
        raise CorefbenchError(f"the option {name} cannot be {excerpt(value)}. {advice}.") from None
