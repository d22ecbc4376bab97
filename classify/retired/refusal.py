"""What a retired model says to anything that would run it on a chip."""

from houghchip.model.backend import Backend
from houghchip.model.errors import InputError

#: The back ends that stand for the host. With either, it is NumPy that runs the filters.
HOST_BACKENDS = "golden", "fast"


def refusal(command: str) -> InputError:
    """`command` trains a model of the same kind."""
    return InputError(
        "this model is of the 44.1 kHz front end of houghchip 0.3.0 and earlier, which boards and "
        f"the RTL no longer have: train it again with `{command}`. It still runs on the host, "
        "with the fast or the golden back end"
    )


def require_host(backend: Backend, command: str) -> None:
    if backend.name not in HOST_BACKENDS:
        raise refusal(command)
