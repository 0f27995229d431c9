"""Local models on onnxruntime-genai: `pull` installs one, and `worker` runs it."""

import os

# These libraries read their switches on import, and report home unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
