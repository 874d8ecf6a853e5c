"""The function through which torch.compile puts a model into a CUDA graph."""


def cudagraphify_impl(model: str, inputs: object) -> str:
    return f"graph of {model}"
