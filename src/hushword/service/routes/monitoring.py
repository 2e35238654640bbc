"""What monitors read: the log (c2sp.org/tlog-tiles), whether the host is up, and its metrics."""

from typing import get_args

import prometheus_client
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from hushword.protocol.wire import Rejected
from hushword.service.messages import State
from hushword.service.routes import BINARY, IMMUTABLE, Context, gives


def router(context: Context) -> APIRouter:
    host, parts, routes = context.host, context.host.parts, APIRouter(tags=["monitoring"])

    @routes.get("/log/checkpoint", **gives("text/plain"))
    def checkpoint() -> Response:
        """Signed by the log, and cosigned by a quorum of its witnesses."""
        return PlainTextResponse(parts.log.checkpoint(), headers={"Cache-Control": "no-store"})

    @routes.get("/log/tile/{path:path}", **gives(BINARY))
    def tile(path: str) -> Response:
        if (data := parts.log.tile(path)) is None:
            raise Rejected("unknown", "the log has no such tile")
        return Response(data, headers=IMMUTABLE, media_type=BINARY)

    @routes.get("/healthz")
    def health() -> dict[str, str]:
        """Fails if the database does. A keyholder's trouble shows in the tasks and the metrics."""
        host.count_states()
        return {"status": "ok"}

    @routes.get("/metrics", **gives("text/plain"))
    def metrics() -> Response:
        counts = host.count_states()
        for state in get_args(State):
            parts.metrics.tasks.labels(state).set(counts[state])
        parts.metrics.log_entries.set(len(parts.log.entries))
        page = prometheus_client.generate_latest(parts.metrics.registry)
        return Response(page, media_type="text/plain; version=0.0.4; charset=utf-8")

    return routes
