"""The HTTP service: a conversation so far comes in, and its last turn goes out resolved."""

import ipaddress
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import anyio
import msgspec
import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from corefbench import __version__
from corefbench.conversation.discourse import MIN_CONFIDENCE
from corefbench.conversation.live import Conversation
from corefbench.conversation.recent import RecentConversations, Said
from corefbench.conversation.step import DEFAULT_TIMEOUT
from corefbench.errors import CorefbenchError, argument
from corefbench.formats.chats.conversations import read_conversation
from corefbench.formats.chats.messages import turns_among
from corefbench.formats.chats.raw_text import split_names
from corefbench.formats.document import UNNAMED
from corefbench.formats.json_rows import JSON_ERRORS, decode_json, json_fault
from corefbench.formats.source import MIB
from corefbench.systems.loading import load_system
from corefbench.systems.sharing import has_own
from corefbench.systems.spec import spec_of

TOKEN = "COREFBENCH_TOKEN"
MAX_BODY = 4 * MIB
MAX_TURNS = 1000
MAX_CHARACTERS = 200_000
MAX_WAITING = 64
BODY_SECONDS = 30
_GRACE_SECONDS = 10
_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {
                "schema": {"type": "object", "properties": {"messages": {"type": "array"}}},
                "example": {
                    "messages": [
                        {"role": "user", "content": "did Mia text me"},
                        {"role": "assistant", "content": "Yes, at noon."},
                        {"role": "user", "content": "call her"},
                    ]
                },
            }
        },
    }
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"description": "The body is not JSON"},
    401: {"description": "The token is missing or wrong"},
    413: {"description": "The body or the conversation is too long"},
    422: {"description": "The body is no conversation"},
    503: {"description": "Too many requests are waiting, or the system has failed"},
}


def serve(
    system: str, *, options: Mapping[str, str], host: str, port: int, **settings: Any
) -> None:
    token = os.environ.get(TOKEN, "").strip() or None
    if token is None and not _is_loopback(host):
        raise CorefbenchError(
            f"with {argument('host', host)}, other machines can call it. Set {TOKEN} to a secret "
            "that they must send."
        )
    app = create_app(load_system(system, options), token=token, **settings)
    # The access log would show whatever a caller puts in an address.
    uvicorn.run(
        app, host=host, port=port, access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS
    )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def create_app(
    system: object,
    *,
    token: str | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    concurrency: int = os.cpu_count() or 1,
    cache: int = 64,
    timeout: float = DEFAULT_TIMEOUT,
) -> FastAPI:
    name, begin = spec_of(system).name, partial(Conversation, system, min_confidence=min_confidence)
    begin()  # What would refuse each request is refused now.
    if not has_own(system, "fork"):
        raise CorefbenchError(
            f"{name} holds only one dialogue. To be served, it needs a method `fork()` that "
            "returns a resolver with the same weights and no dialogue."
        )
    recent, at_work = RecentConversations(begin, cache), anyio.CapacityLimiter(concurrency)
    admitted, was_late = 0, False
    app = FastAPI(title="corefbench", version=__version__, redoc_url=None)

    async def authorise(
        request: Request,
        sent: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if token is None and request.headers.get("Sec-Fetch-Site") == "cross-site":
            raise HTTPException(403, "without a token, the pages of other sites may not call this.")
        given = sent.credentials.encode("latin-1") if sent else b""
        if token is not None and not secrets.compare_digest(given, os.fsencode(token)):
            needed = "send the token as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, needed, {"WWW-Authenticate": "Bearer"})

    def answer(body: bytes) -> bytes:
        dialogue_id, turns = _turns(body)
        try:
            return msgspec.json.encode(recent.last_turn(turns).to_row(dialogue_id))
        except Exception as error:  # In the log, it might show what was said.
            cause = error if isinstance(error, CorefbenchError) else type(error).__name__
            raise HTTPException(503, f"{name} has failed: {cause}") from None

    @app.post(
        "/resolve", dependencies=[Depends(authorise)], openapi_extra=_BODY, responses=_REFUSALS
    )
    async def resolve(request: Request) -> Response:
        """Take a conversation so far, and return its last turn with `mentions` and `rewritten`."""
        nonlocal admitted, was_late
        if admitted >= concurrency + MAX_WAITING:
            raise HTTPException(503, f"{MAX_WAITING} requests are waiting.", {"Retry-After": "1"})
        admitted += 1
        try:
            work = partial(answer, await _body(request))
            with anyio.fail_after(timeout):
                row = await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=at_work)
            was_late = False
        except TimeoutError:
            was_late = True
            raise HTTPException(503, f"there was no answer within {timeout:g} s.") from None
        finally:
            admitted -= 1
        return Response(row, media_type="application/json")

    @app.get("/health")
    async def health() -> dict[str, str | bool]:
        """The service listens only once its model is loaded."""
        if was_late and not at_work.available_tokens:
            raise HTTPException(503, "the system is busy, and its last answer was overdue.")
        return {"status": "ok", "loaded": True}

    return app


async def _body(request: Request) -> bytes:
    body = bytearray()
    with anyio.move_on_after(BODY_SECONDS), suppress(ClientDisconnect):
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY:
                raise HTTPException(413, f"the body is over {MAX_BODY // MIB} MiB.")
        return bytes(body)
    raise HTTPException(408, f"the body did not come within {BODY_SECONDS} s.")


def _turns(body: bytes) -> tuple[str, list[Said]]:
    try:
        row = decode_json(body.removeprefix(b"\xef\xbb\xbf"))
    except JSON_ERRORS as error:
        raise HTTPException(400, f"the body is not JSON in UTF-8: {json_fault(error)}") from None
    try:
        name, messages = read_conversation(row)
        turns = [(split_names(m.name or m.role), m.text or "") for m in turns_among(messages)]
    except (ValueError, RecursionError) as error:
        raise HTTPException(422, f"the body is no conversation: {error}.") from None
    if not turns:
        raise HTTPException(422, "no message is a turn. System prompts and tools' are left out.")
    size = sum(len(text) + sum(map(len, speakers)) for speakers, text in turns)
    for count, most, unit in [
        (len(turns), MAX_TURNS, "turns"),
        (size, MAX_CHARACTERS, "characters"),
    ]:
        if count > most:
            raise HTTPException(413, f"it has {count:,} {unit}. Send the latest {most:,} at most.")
    return name or f"{UNNAMED}1", turns
