"""A kind of label, with its loss: "high" or "low", which f(x) tells by its sign."""

import numpy as np

import lclr_torch as lclr


class HighLow(lclr.extend.LabelKind):
    default_loss = "high_low.Exponential"

    def label_of(self, value):
        if value not in ("high", "low"):
            raise lclr.LCLRError(f"{value!r} is neither high nor low")
        return value

    def targets(self, labels):
        return np.where(np.array(labels) == "high", 1.0, -1.0)

    def prediction(self, score):
        return "high" if score >= 0 else "low"

    def metrics(self, scores, labels):
        return {"accuracy": float(np.mean(scores * self.targets(labels) > 0))}


class Exponential(lclr.extend.Loss):
    label_kinds = (HighLow,)

    def __call__(self, value, label):
        return (-value * label).exp()
