"""One step of a recipe for weights: skipped if its file is there, resumed if it was stopped."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vesselgraph.network.design import Design
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.run import choose_device, fit, new_network
from vesselgraph.network.training.trainer import Lesson, Trainer
from vesselgraph.network.weights import load_network, training_record, weights_hash


@dataclass(frozen=True)
class Stages:
    """The stages of the recipe `script`, written to `folder`. `data` is the hash of its files."""

    script: str
    folder: Path
    data: str
    trainer: type[Trainer] = Trainer

    def run(
        self,
        name: str,
        design: Design,
        start: Path | None,
        recipe: Recipe,
        lesson: Callable[[Recipe], Lesson],
        teacher: Path | None = None,
    ) -> Path:
        """Train `name`. Its header holds the records of `start` and of the lesson's `teacher`."""
        out = self.folder / f"{name}.safetensors"
        if not out.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            network = new_network(design, recipe.seed)
            origin = {"script": self.script, "stage": name, "data": self.data, "start": None}
            if start:
                network.load_state_dict(load_network(start, design.task).state_dict())
                origin |= {"start": weights_hash(start), "start_training": training_record(start)}
            if teacher:
                origin["teacher"] = weights_hash(teacher)
                origin["teacher_training"] = training_record(teacher)
            fit(self.trainer(network, lesson(recipe), recipe, choose_device(None)), out, origin)
        return out
