"""The names that torch's older ONNX exporter gives to nodes. OpenVINO keeps them."""


def scope_in_onnx_name(name: str) -> str | None:
    """The path of the module, from such as "/blocks/blocks.0/query/MatMul"."""
    if not name.startswith("/"):
        return None
    _, *steps, _ = name.split("/")
    # An item of a Sequential repeats that one's name.
    followers = [*steps[1:], ""]
    return ".".join(
        step for step, after in zip(steps, followers) if not after.startswith(f"{step}.")
    )
