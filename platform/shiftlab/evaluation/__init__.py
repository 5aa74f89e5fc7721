"""Trained policies: saving, scoring, adapting and exporting them, with no Ray."""
