"""Pretrained transformers, built from their safetensors and run on onnxruntime."""
