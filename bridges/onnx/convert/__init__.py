"""This package converts a model's published weights to an ONNX graph."""
