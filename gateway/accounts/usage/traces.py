"""This module exports finished requests as OpenTelemetry spans, in the GenAI conventions.

A span holds no prompt and no reply.
"""

from collections.abc import Mapping
from importlib.metadata import version

from adapters.errors import missing_extra
from adapters.jsontext import without_nulls
from adapters.request import Json
from gateway.accounts.usage.record import RequestRecord

try:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.trace import SpanKind, StatusCode
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
except ImportError:
    raise missing_extra("Tracing", "otel") from None

_MAX_EXPORT_SECONDS = 5
_EXPORT_INTERVAL_MILLISECONDS = 1000
_NANOSECONDS_PER_SECOND = 1e9
_CONVENTIONAL_PROVIDER_NAMES = {
    "azure-foundry": "azure.ai.inference",
    "azure-openai": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "claude": "anthropic",
    "gemini": "gcp.gemini",
    "grok": "x_ai",
    "mistral": "mistral_ai",
}
"""This table gives the conventions' name for each provider that Hobgate calls something else."""


class Traces:
    """This class sends spans through a tracer provider of its own. The global one would send libraries' spans too."""

    def __init__(self, endpoint: str, variables: Mapping[str, str]) -> None:
        resource = Resource.create({"service.name": variables.get("OTEL_SERVICE_NAME", "hobgate")})
        base_url = endpoint.rstrip("/").removesuffix("/v1/traces")
        exporter = OTLPSpanExporter(f"{base_url}/v1/traces", timeout=_MAX_EXPORT_SECONDS)
        processor = BatchSpanProcessor(exporter, schedule_delay_millis=_EXPORT_INTERVAL_MILLISECONDS)
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(processor)
        self._tracer = self._provider.get_tracer("hobgate", version("hobgate"))

    def add_span(self, record: RequestRecord, model: str) -> None:
        """Queue a span for a finished request, as a child of the client's span if it sent `traceparent`."""
        parent = TraceContextTextMapPropagator().extract({"traceparent": record.origin.traceparent or ""})
        span = self._tracer.start_span(
            f"{record.kind} {model}",
            parent,
            SpanKind.CLIENT,
            _build_attributes(record, model),
            start_time=int(record.began * _NANOSECONDS_PER_SECOND),
        )
        if record.code != "success":
            span.set_status(StatusCode.ERROR)
        span.end(int((record.began + record.seconds) * _NANOSECONDS_PER_SECOND))

    def close(self) -> None:
        """Send the spans that are still queued."""
        self._provider.shutdown()


def _build_attributes(record: RequestRecord, model: str) -> Json:
    provider = record.target.provider.prefix if record.target else "hobgate"
    attributes: Json = {
        "gen_ai.operation.name": record.kind,
        "gen_ai.provider.name": _CONVENTIONAL_PROVIDER_NAMES.get(provider, provider),
        "gen_ai.request.model": model,
        "hobgate.request_id": record.origin.id,
    }
    if record.start:
        attributes["gen_ai.response.model"] = record.start.model
        attributes["gen_ai.response.id"] = record.start.id
        attributes["hobgate.cache"] = record.start.cache
    if record.finish:
        attributes["gen_ai.response.finish_reasons"] = [record.finish]
    if record.usage:
        attributes["gen_ai.usage.input_tokens"] = record.usage.prompt_tokens
        attributes["gen_ai.usage.output_tokens"] = record.usage.completion_tokens
        attributes["gen_ai.usage.cache_read.input_tokens"] = record.usage.cached_tokens
        attributes["gen_ai.usage.cache_creation.input_tokens"] = record.usage.cache_write_tokens
    if record.code != "success":
        attributes["error.type"] = record.code
    if record.key:
        attributes["hobgate.key"] = record.key.name
    if record.hidden:
        for kind, count in record.hidden.items():
            attributes[f"hobgate.hidden.{kind}"] = count
    return without_nulls(attributes)
