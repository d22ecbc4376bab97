"""Data sets: class folders, manifests, label tracks and the public layouts."""

from houghchip.classify.data.clips import Clip, Dataset
from houghchip.classify.data.opening import open_dataset

__all__ = ["Clip", "Dataset", "open_dataset"]
