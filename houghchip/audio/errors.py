"""Why a recording gives no result."""


class AudioError(ValueError):
    """A file that cannot be read as audio. The message does not repeat its name."""


class NothingToHear(ValueError):
    """Audio that decodes, but gives nothing to judge."""


class NotFinite(NothingToHear):
    """A sample is NaN or infinite. The sound before it is good."""
