"""Melodies: notes, their tuning and their instrument, and MIDI files."""
