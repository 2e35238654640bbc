"""What `hushword task` calls."""

from collections import defaultdict

import rfc8785
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer

from hushword.errors import Refused
from hushword.protocol.task import Anchors
from hushword.protocol.wire import Problem, Rejected, SealedFile
from hushword.service.frames import MEDIA_TYPE, framed, named, unframed
from hushword.service.messages import (
    ADMIN,
    LARGEST_REQUEST,
    MOST_IMPORTED,
    WEEK,
    Cancelling,
    Closing,
    Imported,
    Opening,
    Status,
)
from hushword.service.results import results
from hushword.service.routes import BINARY, Context, Hash, gives, takes
from hushword.service.running import Running
from hushword.service.store import Terms


def router(context: Context) -> APIRouter:
    host = context.host
    # The token is checked before the body is read, in `app.py`. This only describes that.
    described = [Depends(HTTPBearer(auto_error=False))]
    routes = APIRouter(prefix=ADMIN, tags=["operators"], dependencies=described)

    @routes.get("/anchors")
    def anchors() -> Anchors:
        """This host's enclaves, as they describe themselves, and its log and witnesses."""
        return host.anchors()

    @routes.post("/tasks", status_code=201)
    def open_task(opening: Opening) -> Status:
        try:
            opening.task.encode()
        except rfc8785.CanonicalizationError:
            raise Rejected("malformed", "the task has a value that is out of range") from None
        now = host.parts.clock()
        if opening.weekly and opening.closes > now + WEEK:
            raise Refused("a weekly task must close within a week")
        if opening.weekly and any(name.startswith("base/") for name in opening.inputs):
            raise Refused(
                "training cannot recur, since its plan follows from the model that it starts "
                "from: open the next one with --after the folder that you fetch of this one"
            )
        terms = Terms(
            closes=opening.closes,
            recurs=now + WEEK if opening.weekly else None,
            most_uploads=opening.most_uploads,
            attachments={name: bytes.fromhex(data) for name, data in opening.attachments.items()},
        )
        inputs = {name: bytes.fromhex(data) for name, data in opening.inputs.items()}
        return host.status(host.open(opening.task, inputs, terms))

    @routes.get("/tasks")
    def statuses() -> list[Status]:
        """Oldest first."""
        host.watch()
        return host.statuses()

    @routes.get("/tasks/{key}")
    def status(key: Hash) -> Status:
        if host.find(key):
            host.watch()
        return host.status(key)

    @routes.post("/tasks/{key}/close")
    def close(key: Hash, closing: Closing) -> Status:
        """Stop taking uploads, and begin to release."""
        if running := host.find(key):
            running.close(closing.through)
        return status(key)

    @routes.post("/tasks/{key}/cancel")
    def cancel(key: Hash, cancelling: Cancelling) -> Status:
        """End the task without a further release, and stop its series from recurring."""
        host.cancel(key, cancelling.only_recurrence)
        return host.status(key)

    @routes.post("/tasks/{key}/resume")
    def resume(key: Hash) -> Status:
        """Lift the pause that this task's withheld release caused. Answers with its successor."""
        return host.status(host.resume(key))

    @routes.post("/tasks/{key}/uploads", openapi_extra=takes(BINARY))
    async def import_uploads(key: Hash, request: Request) -> Imported:
        """Sealed files, each after its length in four bytes."""
        running = await context.running(key)
        async with context.bodies.read(request, LARGEST_REQUEST) as body:
            imported = await run_in_threadpool(_import, running, body)
        for problem in imported.refused.values():
            host.parts.metrics.refusals.labels(problem.error).inc()
        return imported

    @routes.get("/tasks/{key}/results", **gives(MEDIA_TYPE))
    def fetch(key: Hash) -> Response:
        """The bundle of the whole log, and the task's attachments."""
        return StreamingResponse(framed(named(results(host, key))), media_type=MEDIA_TYPE)

    return routes


def _import(running: Running, body: bytes) -> Imported:
    answers: dict[int, bool | Rejected] = {}
    rounds: dict[int, dict[int, bytes]] = defaultdict(dict)
    for place, data in enumerate(unframed([body])):
        if place >= MOST_IMPORTED:
            raise Rejected("too_large", f"a request may hold {MOST_IMPORTED:,} uploads")
        try:
            sealed = SealedFile.decode(data)
            if sealed.key != running.key:
                raise Refused(f"it was sealed for another task, {sealed.key}")
            running.envelope(sealed.round)
            rounds[sealed.round][place] = sealed.upload
        except Refused as refusal:
            answers[place] = Rejected("refused", str(refusal))
    for round, uploads in rounds.items():
        answers |= zip(uploads, running.accept(round, list(uploads.values())), strict=True)
    return Imported(
        new=sum(answer is True for answer in answers.values()),
        repeated=sum(answer is False for answer in answers.values()),
        refused={
            place: Problem(error=answer.code, message=str(answer))
            for place, answer in answers.items()
            if isinstance(answer, Rejected)
        },
    )
