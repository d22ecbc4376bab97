"""The segmenter, which labels all of a recording as speech, music or silence."""
