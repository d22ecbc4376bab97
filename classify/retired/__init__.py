"""Runs the stored models of the 44.1 kHz FIR filters, which releases up to 0.3.0 trained.

No chip has those filters any more, so this is plain NumPy on the host. Nothing here may change an
answer, and only `classify.loading` may import it.
"""
