"""What training chose and why, and how far the model can be trusted."""

from typing import TYPE_CHECKING

from lagwatch.tools.console import print_table

if TYPE_CHECKING:
    from lagwatch.shared_format import Model


def summary(model: "Model") -> dict[str, object]:
    return {"method": model.method, "assessment": model.assessment}


def print_summary(model: "Model") -> None:
    print(model)
    print_table([*model.assessment.choices.items(), *model.assessment.dropped.items()])
