"""Runs the `async def` methods of systems, all on one event loop, so that forks share clients."""

import asyncio
import threading
from collections.abc import AsyncIterable, Awaitable
from functools import cache
from typing import Any

from corefbench.systems.answers import MAX_MENTIONS

_starting = threading.Lock()


def wait_for(pending: Awaitable[Any] | AsyncIterable[Any]) -> Any:
    """Block until `pending` has its result, or has yielded its last item."""
    with _starting:
        loop = _event_loop()
    future = asyncio.run_coroutine_threadsafe(_outcome(pending), loop)
    try:
        result, error = future.result()
    finally:
        future.cancel()
    if error is not None:
        raise error
    return result


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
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
