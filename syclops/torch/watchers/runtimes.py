"""Importing OpenVINO and ONNX Runtime, so that they send no telemetry."""

import importlib
import os
import sys
from types import ModuleType


def load_openvino() -> None:
    """Its import sends an event through the package openvino_telemetry, if it can import that."""
    is_hidden = "openvino_telemetry" not in sys.modules
    if is_hidden:
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        _load("openvino", "pip install openvino")
    finally:
        if is_hidden:
            del sys.modules["openvino_telemetry"]


def load_onnx_runtime() -> None:
    """It reads the variable as it starts. If it has started, only its own switch is left."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    _load("onnx", "pip install onnx onnxruntime")
    _load("onnxruntime", "pip install onnxruntime").disable_telemetry_events()


def _load(name: str, command: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"this graph needs {name}: {command}") from error
