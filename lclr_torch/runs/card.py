"""A model card, in the form that the Hugging Face Hub shows."""

from lclr_torch.reporting.metrics import shown
from lclr_torch.reporting.sweeps.formats import Table, markdown
from lclr_torch.runs.run import Run
from lclr_torch.support.discovery import is_import_path, stable_name

_COLUMNS = {"dev": "Dev", "test": "Test", "two_stage": "Two-stage, on test"}
_CARD = """\
---
library_name: lclr-torch
tags: [lclr, structured-prediction]
---

# An LCLR model of {task}

This model was trained with lclr-torch, which learns a structure and a decision together. Its kind
is `{model}`, and its loss was `{loss}`. These files hold no row of the data. The model's features
may be letters or words of it.

## Use it

Give this folder's path or, once it is on the Hugging Face Hub, `hf://owner/name`.

```python
import lclr_torch as lclr

run = lclr.load("hf://owner/name"{allow})
run.predict("rows.csv")
```
{trust}
## Results

{results}{settings}"""
_TRUST = "\nThe model needs the code that `allow` names, which is not among these files.\n"


def model_card(run: Run) -> str:
    names = [stable_name(type(each)) for each in (run.task, run.task.label_kind, run.spec)]
    code = list(filter(is_import_path, names))
    return _CARD.format(
        task=type(run.task).__name__,
        model=names[-1],
        loss=run.loss,
        allow=f", allow={code}" if code else "",
        trust=_TRUST if code else "",
        results=_results(run),
        settings=run.describe_settings(),
    )


def _results(run: Run) -> str:
    splits = {title: found for key, title in _COLUMNS.items() if (found := run.metrics.get(key))}
    rows = [
        [name, *(shown(name, found[name]) if name in found else "" for found in splits.values())]
        for name in run.metrics["test"]
    ]
    caption = "These figures are from the end of training, on rows that were held out from it."
    return markdown(Table(["Metric"], [("", title) for title in splits], rows, caption))
