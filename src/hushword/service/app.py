"""The host's HTTP application. Each module in `routes/` adds its `router(context)`."""

import base64
import hmac
import pkgutil
import re
import time
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hushword.errors import HushwordError
from hushword.host.log import Unwitnessed
from hushword.protocol.wire import STATUS, TRANSIENT, Code, Problem, Rejected
from hushword.service import routes
from hushword.service.host import Host
from hushword.service.intake import Intake
from hushword.service.limits import Bodies, RateLimit, check_size
from hushword.service.listening import is_loopback
from hushword.service.messages import ADMIN, LARGEST_REQUEST

_CODES: dict[int, Code] = {404: "unknown", 405: "not_allowed"}
_CAUSE = "hushword.refusal"
"""Where a request's scope keeps the code of its refusal."""
_WATCHED = ("/health", "/metrics")
"""They would tell a stranger when uploads arrive, and how long the enclave takes."""
_UPLOADS = f"{routes.ROUND}/uploads"
_UPLOAD_PATH = re.compile(_UPLOADS.format(key="([0-9a-f]{64})", round="([0-9]{1,4})"))


def create_app(host: Host, rate: float | None) -> ASGIApp:
    problem: dict[str, Any] = {"model": Problem, "description": "See docs/wire.md"}
    app = FastAPI(
        title="Hushword",
        version=version("hushword"),
        # Both pages would load their scripts from a third party.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": problem, "5XX": problem},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for kind in (HushwordError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _handle)
    context = routes.Context(host, Bodies(), Intake())
    for found in pkgutil.iter_modules(routes.__path__):
        app.include_router(import_module(f"{routes.__name__}.{found.name}").router(context))
    return _Gate(app, context, RateLimit(rate, host.parts.clock))


class _Gate:
    """Checks the token or the rate before a byte of the body is read, and times the answer.

    It hands an upload straight to its handler: FastAPI's routing would cost more than all the rest.
    """

    def __init__(self, app: ASGIApp, context: routes.Context, rate: RateLimit) -> None:
        self._app, self._context, self._rate = app, context, rate
        self._timer = cache(context.host.parts.metrics.requests.labels)
        folder = context.host.folder
        self._admin, self._watch = folder.token("admin"), folder.token("watch")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, request = time.perf_counter(), Request(scope, receive)
        upload = scope["method"] == "POST" and _UPLOAD_PATH.fullmatch(scope["path"])

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The route's pattern, since its path could hold an upload's hash.
                route = _UPLOADS if upload else getattr(scope.get("route"), "path", "none")
                self._timer(route, message["status"]).observe(time.perf_counter() - began)
                if cause := scope.get(_CAUSE):
                    self._context.host.parts.metrics.refusals.labels(cause).inc()
            await send(message)

        app = self._app
        try:
            self._check(scope)
            if upload:
                app = await self._context.upload(upload[1], int(upload[2]), request)
        except (HushwordError, ClientDisconnect) as error:
            app = await _handle(request, error)
        await app(scope, receive, timed)

    def _check(self, scope: Scope) -> None:
        path, address = scope["path"], (scope["client"] or [""])[0]
        if path.startswith(ADMIN) and _shows(scope, "bearer", self._admin):
            check_size(int(Headers(scope=scope).get("content-length", 0)), LARGEST_REQUEST)
            return
        self._rate.check(address)
        if path.startswith(ADMIN):
            raise Rejected("unauthorised", "this call needs the token in the host's admin-token")
        if path in _WATCHED and not (
            is_loopback(address)
            or _shows(scope, "bearer", self._watch)
            or _shows(scope, "basic", self._watch)
        ):
            raise Rejected("unauthorised", "this page needs the token in the host's watch-token")


def _shows(scope: Scope, scheme: str, token: bytes) -> bool:
    """Under `basic` the token is the password, of any name."""
    used, credentials = get_authorization_scheme_param(Headers(scope=scope).get("authorization"))
    shown = credentials.encode()
    if scheme == "basic":
        try:
            shown = base64.b64decode(shown).partition(b":")[2]
        except ValueError:
            return False
    return used.lower() == scheme and hmac.compare_digest(shown, token)


async def _handle(request: Request, error: Exception) -> Response:
    rejection = _rejection(error)
    request.scope[_CAUSE], answer = rejection.code, _answer(rejection)
    if rejection.code == "unauthorised":
        # A browser asks for a password only under the first.
        watched = request.scope["path"] in _WATCHED
        answer.headers["WWW-Authenticate"] = 'Basic realm="watch"' if watched else "Bearer"
    if isinstance(error, HTTPException):
        answer.headers.update(error.headers or {})
    return answer


def _rejection(error: Exception) -> Rejected:
    match error:
        case Rejected():
            return error
        case Unwitnessed():
            return Rejected("unavailable", "too few witnesses have cosigned the log", 15)
        case HTTPException():
            return Rejected(_CODES.get(error.status_code, "malformed"), error.detail)
        case RequestValidationError():
            first = error.errors()[0]
            where = ascii(".".join(map(str, first["loc"]))[:200])
            return Rejected("malformed", f"{where}: {first['msg']}")
        case ClientDisconnect():
            return Rejected("malformed", "the body is cut short")
    return Rejected("refused", str(error))


def _answer(rejection: Rejected) -> Response:
    code, headers = rejection.code, {}
    if code in TRANSIENT:
        headers["Retry-After"] = str(rejection.retry_after)
    if code in ("too_large", "too_slow"):
        headers["Connection"] = "close"
    message = str(rejection).encode(errors="replace").decode()
    body = Problem(error=code, message=message).encode()
    return Response(body, STATUS[code], headers, "application/json")
