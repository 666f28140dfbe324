"""Small cohorts of label images, for the tests of cohort runs."""

import pickle

import cv2
import numpy as np
from PIL import Image

from vesselgraph.cohort.work import Task


def write_labels(path, width=3, spokes=12):
    """Arteries and veins that leave a disc at (100, 100) of radius 20; `width` is the arteries'."""
    labels = np.zeros((200, 200, 3), np.uint8)
    for spoke in range(spokes):
        angle = np.radians((spoke + 0.5) * 360 / spokes)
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
        task = call.args[2].args[0]
        if isinstance(task, Task) and not task.saved_graph:
            analysed.append(task.name)
        return call()

    monkeypatch.setattr("vesselgraph.cohort.workers.Children.call", call_here)
    return analysed


def grade_no_pictures(monkeypatch):
    """A drawn photograph need not pass for a real one."""
    monkeypatch.setattr("vesselgraph.methods.scenes.image_quality", lambda *_, **__: {})


def write_photograph(path, labels_path):
    """Dark vessels on an orange ground, where a label image has them."""
    vessels = cv2.GaussianBlur(np.array(Image.open(labels_path)).max(axis=2) / 255, (0, 0), 0.5)
    Image.fromarray(np.uint8(np.dstack([1 - 0.5 * vessels] * 3) * (200, 110, 50))).save(path)
    return path
