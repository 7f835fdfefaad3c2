"""Runs the `async def` methods of systems, all on one event loop, so that forks share clients."""

import threading
from collections.abc import AsyncIterable, Awaitable, Callable
from functools import cache
from typing import Any

from corefbench.systems.answers import MAX_MENTIONS

_starting = threading.Lock()


def await_if_needed(result: Any) -> Any:
    """Wait for what an `async def` returns, or for all that it yields. Anything else is ready."""
    if not isinstance(result, Awaitable | AsyncIterable):
        return result
    import asyncio  # Scoring need not wait for it.

    with _starting:
        loop = _running(asyncio.new_event_loop)
    future = asyncio.run_coroutine_threadsafe(_outcome(result), loop)
    try:
        value, error = future.result()
    finally:
        future.cancel()
    if error is not None:
        raise error
    return value


@cache
def _running(new_loop: Callable[[], Any]) -> Any:
    loop = new_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


async def _outcome(
    pending: Awaitable[Any] | AsyncIterable[Any],
) -> tuple[Any, BaseException | None]:
    """An error is returned, since a SystemExit that was raised would end the loop."""
    try:
        if isinstance(pending, Awaitable):
            return await pending, None
        items = []
        async for item in pending:
            items.append(item)
            if len(items) > MAX_MENTIONS:
                break
        return items, None
    except BaseException as error:
        return None, error
