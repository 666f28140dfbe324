"""Small cohorts of label images, for the tests of cohort runs."""

import pickle

import cv2
import numpy as np
from PIL import Image


def write_labels(path, width=3):
    """Arteries and veins that leave a disc at (100, 100) of radius 20; `width` is the arteries'."""
    labels = np.zeros((200, 200, 3), np.uint8)
    for spoke in range(12):
        angle = np.radians(15 + 30 * spoke)
        start, stop = (100 + np.outer((24, 90), (np.cos(angle), np.sin(angle)))).astype(int)
        colour, thickness = ((255, 0, 0), width) if spoke % 2 else ((0, 0, 255), 5)
        cv2.line(labels, start, stop, colour, thickness)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(labels).save(path)
    return path


def work_in_process(monkeypatch):
    """Spare the start of a worker. Returns the list of the inputs that get analysed."""
    analysed = []

    def call_here(children, pickled_call):
        call = pickle.loads(pickled_call)
        analysed.append(call.args[1])
        return call()

    monkeypatch.setattr("vesselgraph.cohort.workers.Children.call", call_here)
    return analysed
