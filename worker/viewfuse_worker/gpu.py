"""What is particular to a runner on a GPU. Run as a module, it prints how many devices torch can use."""

import sys
from importlib.util import find_spec

from viewfuse_engine.errors import InputError

OUT_OF_MEMORY = (
    "The GPU ran out of memory. Lower params.batch_size or params.sample_size if the method has them, use less "
    "data, or set device to cpu."
)


def count() -> int:
    """Raises `InputError` with the reason if there is none."""
    if not find_spec("torch"):
        raise _unusable("torch is not installed. Install it with `pip install '.[torch]'` in a clone")
    import torch

    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        raise _unusable(f"torch {torch.__version__} was built without CUDA. Install a build that has it")
    if not torch.cuda.is_available():
        raise _unusable(
            "torch finds none. Check `nvidia-smi`, and that CUDA_VISIBLE_DEVICES does not hide it"
        )
    return torch.cuda.device_count()


def is_full(error: Exception) -> bool:
    """Torch's allocator raises a class of its own. CUDA and its libraries, which also allocate, give only words."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(error, RuntimeError):
        return False
    words = ("CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(word in str(error) for word in words)


def release() -> bool:
    """Gives back a task's memory. False if a fault has left this process unable to use the device again."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        try:
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        except RuntimeError:
            return False
    return True


def _unusable(reason: str) -> InputError:
    return InputError("device_unavailable", f"No CUDA device can be used: {reason}.", parameter="device")


if __name__ == "__main__":
    try:
        print(count())
    except InputError as error:
        sys.exit(str(error))
