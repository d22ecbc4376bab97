"""The sound that the recipes train on: public recordings, and sound that is made from them."""
