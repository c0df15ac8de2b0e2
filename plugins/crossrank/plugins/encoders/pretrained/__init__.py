"""Pretrained transformers, built from their safetensors and run on onnxruntime."""

import os

# Else these report usage to their makers. They read the variables when first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
