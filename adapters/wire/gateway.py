"""One attempt at a model over HTTP: encode, send, decode."""

import asyncio
from collections.abc import AsyncIterable
from dataclasses import field, replace
from time import monotonic
from typing import TYPE_CHECKING

from ama.adapters.wire.decoder import Decoder
from ama.adapters.wire.encoder import Encoded
from ama.adapters.wire.failures import Refusal, classify
from ama.adapters.wire.history import PieceCache
from ama.adapters.wire.http import Http
from ama.adapters.wire.protocols import auth_headers, protocol_of
from ama.adapters.wire.reader import ReplyReader
from ama.adapters.wire.remedies import without_refused_betas
from ama.adapters.wire.watchdog import Watchdog
from ama.application.ports.system import Clock
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.failure import CallFailed
from ama.domain.models.request import Credential, ModelRequest
from ama.domain.secrets import Secrets
from ama.domain.settings import RequestSettings
from ama.domain.text import shown
from ama.domain.units import MB
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.adapters.wire.log import WireLog

MAX_ERROR_BYTES = MB
ERROR_BODY_WAIT_S = 5


@value
class HttpGateway:
    http: Http
    limits: RequestSettings
    clock: Clock
    secrets: Secrets
    log: "WireLog | None" = None
    memo: PieceCache = field(default_factory=PieceCache)

    async def send(self, request: ModelRequest, credential: Credential, reply: ReplyDraft) -> None:
        model = request.model
        self.secrets.add(credential.secret)
        encode, new_decoder = protocol_of(model)
        encoded = encode(request, self.memo)
        reply.provider_thinking_level = encoded.thinking_level
        encoded = replace(encoded, headers=without_refused_betas(request, encoded.headers))
        headers = encoded.headers | auth_headers(model.api, credential, model.auth_header)
        call = self.log.request(encoded.url, headers, encoded.body) if self.log else ""
        decoder = new_decoder(reply, model)
        try:
            await self._exchange(request, replace(encoded, headers=headers), decoder, call)
        except CallFailed as failure:
            if isinstance(failure, Refusal):
                from ama.adapters.wire.corrections.find import attach_remedy

                attach_remedy(failure, request, encoded)
                decoder.on_refusal(failure, request, self.clock.now())
            self.secrets.mask_error(failure)
            if self.log:
                self.log.failure(call, str(failure))
            raise

    async def _exchange(
        self, request: ModelRequest, encoded: Encoded, decoder: Decoder, call: str
    ) -> None:
        url, mask = encoded.url, self.secrets.mask
        timeout = asyncio.timeout(None)
        watchdog = Watchdog(self.limits, request.model.host, timeout, is_flex=request.uses_flex)
        reader = cut = None
        status, error_body = 0, bytearray()
        try:
            async with timeout:
                watchdog.watch()
                async with self.http.open("POST", url, encoded.headers, encoded.body) as response:
                    status, headers, chunks = response.status, response.headers, response.chunks
                    decoder.on_headers(status, headers)
                    if self.log:
                        chunks = self.log.response(call, status, headers, chunks)
                    if status >= 300:
                        watchdog.linger(ERROR_BODY_WAIT_S)
                        async for chunk in chunks:
                            error_body += chunk
                            if len(error_body) > MAX_ERROR_BYTES:
                                break
                    else:
                        decoder.reply.start(len(request.messages))
                        reader = ReplyReader(decoder, url, headers, self.clock.now, mask)
                        await _pump(chunks, reader, decoder, watchdog)
        except TimeoutError:
            stalled = CallFailed("network", watchdog.complaint(shown(url)), may_be_billed=True)
            cut = None if decoder.ended else stalled
        except CallFailed as failure:
            if failure.kind != "network" or isinstance(failure, Refusal):
                raise
            cut = failure
        finally:
            watchdog.stop()
        if status >= 300:  # The status holds even if its body broke off or never ended.
            raise classify(url, status, headers, bytes(error_body), now=self.clock.now(), mask=mask)
        if reader:
            reader.finish(cut)
        elif cut:
            raise cut


async def _pump(
    chunks: AsyncIterable[bytes], reader: ReplyReader, decoder: Decoder, watchdog: Watchdog
) -> None:
    reply, feed, progress = decoder.reply, reader.feed, 0
    with reader.reading():
        async for chunk in chunks:
            feed(chunk)
            if reply.progress != progress:
                progress, watchdog.output_at = reply.progress, monotonic()
            elif reply.parts and reply.parts[-1].kind == "toolcall" and not reply.parts[-1].closed:
                watchdog.held_at = monotonic()
            if decoder.ended:
                watchdog.linger()
