.PHONY: instrument-models word-model sound-model speech-model

instrument-models: MODELS := instruments hough11## Rebuild the shipped note models from HOUGHCHIP_DATA
word-model: MODELS := words## Rebuild the shipped model of words
sound-model: MODELS := sounds## Rebuild the shipped model of ESC-10's sounds
speech-model: MODELS := speech_music## Rebuild the shipped segmenter

# The instruments need pyworld, and Debian's fluidsynth, fluid-soundfont-gm and csound-soundfont.
instrument-models word-model sound-model speech-model: $(READY)
	@test -d "$(HOUGHCHIP_DATA)" || { echo "Set HOUGHCHIP_DATA to the folder that holds the data sets."; exit 2; }
	$(BIN)/python -m tools.models "$(HOUGHCHIP_DATA)" $(MODELS)

PRETRAINING_NEEDS := torch transformers piper-tts pyworld mido 'setuptools<80' # which pyworld imports
# It also needs Debian's fluidsynth, fluid-soundfont-gm, scowl,
# sonic-pi-samples, fretsonfire-songs-sectoid and asterisk-core-sounds-{en,es,fr,it,ru}-g722.
.PHONY: pretraining
pretraining: $(READY) ## Rebuild the pretrained start and the background from HOUGHCHIP_DATA
	@test -d "$(HOUGHCHIP_DATA)" || { echo "Set HOUGHCHIP_DATA to the folder that holds the data sets."; exit 2; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python $(PRETRAINING_NEEDS)
	$(BIN)/python -m tools.pretraining.sources "$(HOUGHCHIP_DATA)" "$(or $(DEBIAN_ROOT),/)" build/pretraining
	$(BIN)/python -m tools.sources.teacher build/pretraining
	for stage in start background kinds; do \
		$(BIN)/python -m tools.pretraining.$$stage "$(HOUGHCHIP_DATA)" build/pretraining || exit; done

# These two need Debian's fluidsynth, fluid-soundfont-gm, csound-soundfont and timgm6mb-soundfont.
.PHONY: pitch-model pitch-scores
pitch-model: $(READY) ## Rebuild the shipped model of pitches from HOUGHCHIP_DATA
	@test -d "$(HOUGHCHIP_DATA)" || { echo "Set HOUGHCHIP_DATA to the folder that holds the data sets."; exit 2; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python pyworld 'setuptools<80'
	$(BIN)/python -m tools.pitch "$(HOUGHCHIP_DATA)"

# Basic Pitch would bring TensorFlow, but it runs as well on onnxruntime.
pitch-scores: $(READY) ## Score transcription beside Basic Pitch and pYIN
	@test -d "$(HOUGHCHIP_DATA)" || { echo "Set HOUGHCHIP_DATA to the folder that holds the data sets."; exit 2; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python pyworld 'setuptools<80' mir_eval onnxruntime pretty_midi resampy
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps basic-pitch
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.pitch_scores $(ARGS)
