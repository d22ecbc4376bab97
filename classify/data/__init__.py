"""Data sets: class folders, manifests, label tracks and the public layouts."""

from houghchip.classify.data.clips import Clip, Dataset, Unit
from houghchip.classify.data.folders import audio_files
from houghchip.classify.data.manifest import write_manifest
from houghchip.classify.data.opening import open_dataset

__all__ = ["Clip", "Dataset", "Unit", "audio_files", "open_dataset", "write_manifest"]
