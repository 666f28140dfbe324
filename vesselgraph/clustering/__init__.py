"""Density peaks, which know nothing of vessels."""
