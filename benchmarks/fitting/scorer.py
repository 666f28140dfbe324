"""Fit a scorer in the form that `vesselgraph.scorer` reads."""

import json

import numpy as np
from sklearn.metrics import f1_score, log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler


def fit_scorer(examples, path, *, hidden=24, decay=0.05):
    """Fit on (named features, truths) of each image, report on every fourth held out, and save."""
    names = list(examples[0][0])
    features = np.vstack([np.column_stack([f[name] for name in names]) for f, _ in examples])
    truths = np.concatenate([t for _, t in examples])
    held_out = np.repeat(np.arange(len(examples)) % 4 == 0, [len(t) for _, t in examples])
    scaler = StandardScaler().fit(features)
    scaled = scaler.transform(features)

    def fitted(rows):
        model = MLPClassifier(
            (hidden,), alpha=decay, learning_rate_init=0.004, batch_size=256, random_state=0
        )
        return model.fit(scaled[rows], truths[rows])

    chances = fitted(~held_out).predict_proba(scaled[held_out])[:, 1]
    print(
        f"{path.name}: {len(truths)} examples, {truths.mean():.1%} positive; held out: "
        f"F1 {f1_score(truths[held_out], chances > 0.5):.3f}, "
        f"log loss {log_loss(truths[held_out], chances):.3f}"
    )
    model = fitted(slice(None))
    weights = model.coefs_[0] / scaler.scale_[:, None]
    layers = {
        "hidden": weights,
        "hidden_bias": model.intercepts_[0] - scaler.mean_ @ weights,
        "output": model.coefs_[1][:, 0],
        "output_bias": model.intercepts_[1][0],
    }
    rounded = {name: np.round(values, 5).tolist() for name, values in layers.items()}
    path.write_text(json.dumps({"features": names} | rounded) + "\n")
