"""Pixels: reading images and labels, field of view, enhancement and the classical disc finder."""
