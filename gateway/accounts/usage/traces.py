"""OpenTelemetry spans in the GenAI conventions, made from finished records. They hold no prompt and no reply."""

from collections.abc import Mapping
from importlib.metadata import version

from adapters.errors import missing_extra
from adapters.jsontext import without_nulls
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

_PROVIDERS = {
    "azure-foundry": "azure.ai.inference",
    "azure-openai": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "claude": "anthropic",
    "gemini": "gcp.gemini",
    "grok": "x_ai",
    "mistral": "mistral_ai",
}


class Traces:
    """With a provider of its own, not the global one, so that no library's spans are sent."""

    def __init__(self, endpoint: str, variables: Mapping[str, str]) -> None:
        resource = Resource.create({"service.name": variables.get("OTEL_SERVICE_NAME", "hobgate")})
        exporter = OTLPSpanExporter(f"{endpoint.rstrip('/').removesuffix('/v1/traces')}/v1/traces", timeout=5)
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1000))
        self._tracer = self._provider.get_tracer("hobgate", version("hobgate"))

    def add(self, record: RequestRecord, model: str) -> None:
        start, usage = record.start, record.usage
        prefix = record.target.provider.prefix if record.target else "hobgate"
        attributes = {
            "gen_ai.operation.name": record.kind,
            "gen_ai.provider.name": _PROVIDERS.get(prefix, prefix),
            "gen_ai.request.model": model,
            "gen_ai.response.model": start and start.model,
            "gen_ai.response.id": start and start.id,
            "gen_ai.response.finish_reasons": [record.finish] if record.finish else None,
            "gen_ai.usage.input_tokens": usage and usage.prompt_tokens,
            "gen_ai.usage.output_tokens": usage and usage.completion_tokens,
            "error.type": None if record.code == "success" else record.code,
            "hobgate.request_id": record.origin.id,
            "hobgate.cache": start and start.cache,
            "hobgate.key": record.key and record.key.name,
        }
        span = self._tracer.start_span(
            f"{record.kind} {model}",
            TraceContextTextMapPropagator().extract({"traceparent": record.origin.traceparent or ""}),
            SpanKind.CLIENT,
            without_nulls(attributes),
            start_time=int(record.began * 1e9),
        )
        if record.code != "success":
            span.set_status(StatusCode.ERROR)
        span.end(int((record.began + record.seconds) * 1e9))

    def close(self) -> None:
        self._provider.shutdown()
