"""The one pipeline that trains every network for the chip.

    sources ─► augmentation ─► frames ─► scenes ─► the loop ─► integers ─► threshold ─► Model

Start with `settings.py`, which has every number, and `trainer.py`, which takes a user's clips
through the stages. The recipes of the shipped files bring other sources and losses to the same
`scenes.py`, `network.py` and `quantise.py`.
"""
