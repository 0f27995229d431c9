"""This package runs local models on ONNX Runtime. `pull` installs a model, and `worker` runs one."""

import os

# These libraries read their switches on import, and send telemetry unless it is turned off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# The tiled kernel sums in an order that depends on how a prompt was divided, so reuse would change answers.
os.environ["ORT_GQA_DISABLE_FLASH_ATTENTION"] = "1"
