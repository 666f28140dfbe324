"""Folders of predictions to a scoreboard."""
