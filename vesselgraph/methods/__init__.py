"""Recipes that turn an image, or masks, into a graph."""
