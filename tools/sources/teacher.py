"""Writes what Whisper's encoder hears beside each recording: `python -m tools.sources.teacher`.

Its argument is the folder that `tools.pretraining.sources` filled.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

from tools.pretraining import TEACHER_RATE, taught

MODEL, RATE, LONGEST_SECONDS = "openai/whisper-tiny", 16_000, 30


@torch.no_grad()
def teach(folder: Path) -> None:
    extractor = WhisperFeatureExtractor.from_pretrained(MODEL)
    encoder = WhisperModel.from_pretrained(MODEL).encoder.eval()
    positions = encoder.embed_positions.weight
    for path in taught(folder):
        if path.with_suffix(".npy").exists():
            continue
        signal, rate = soundfile.read(path, dtype="float32")
        signal = soxr.resample(signal, rate, RATE)[: LONGEST_SECONDS * RATE]
        mels = extractor(signal, sampling_rate=RATE, padding="longest", return_tensors="pt")
        # The encoder's own `forward` insists on 30 s, which would triple the work.
        gelu = torch.nn.functional.gelu
        states = gelu(encoder.conv2(gelu(encoder.conv1(mels.input_features)))).transpose(1, 2)
        states = states + positions[: states.shape[1]]
        for layer in encoder.layers:
            states = layer(states, attention_mask=None)
        pooled = torch.nn.functional.avg_pool1d(encoder.layer_norm(states)[0].T, 50 // TEACHER_RATE)
        np.save(path.with_suffix(".npy"), pooled.T.numpy().astype(np.float16))


if __name__ == "__main__":
    teach(Path(sys.argv[1]))
