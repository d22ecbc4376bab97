"""Labels all of a recording over time, with a model of frames."""

from collections.abc import Callable, Iterator

from houghchip.audio.recording import Audio, readable_part
from houghchip.backends import as_backend
from houghchip.classify.base.model import Model
from houghchip.classify.base.spans import Span
from houghchip.classify.segment.model import Segmenter
from houghchip.classify.segment.rules import Decisions, RuleName
from houghchip.model.backend import Backend
from houghchip.model.errors import InputError


def segment(
    recording: Audio,
    model: Model,
    backend: str | Backend | None = None,
    *,
    rule: RuleName | None = None,
    hold: float | None = None,
    rate: float | None = None,
    watch: Callable[[Decisions], object] = lambda _: None,
) -> Iterator[Span]:
    """Label a recording over time, in flat memory.

    Parameters
    ----------
    recording : path, Recording or array
        The sound.
    model : Model
        A model of frames, such as `load_model("speech_music")`.
    backend : {"golden", "fast", "rtl"} or Backend, optional
        What runs the chip, if the model's features use it. A board comes from `open_backend`.
    rule : "plain", "akp" or "cmap", optional
        How earlier frames count. The default is conditional MAP, if the model has two classes.
    hold : float, optional
        Seconds by which a class must lead to take over. The default is the model's own, and with
        0 every frame keeps its own class.
    rate : float, optional
        The samples a second of an array.
    watch : callable, optional
        Is given the decisions and probabilities of all frames as they pass.

    Yields
    ------
    Span
        `(start, end, label)`, in seconds, as each becomes final. They cover the recording.

    Raises
    ------
    ValueError
        If the recording cannot be read or judged, or the model cannot follow the rule. If a
        file is cut off or damaged, the spans up to there come first.
    """
    if not isinstance(model, Segmenter):
        raise InputError(
            f"the model ({model.description}) names whole sounds: use `houghchip detect`. To "
            "segment, train one with --features running_mfcc, smv6 or running_edges"
        )
    backend = as_backend(backend)
    model.require_applicable(backend)
    with readable_part(recording, rate) as readable:
        for span in model.segments(readable, backend, rule, hold, watch):
            yield Span(span.start, span.end, span.label)
