"""Format 1, and its conversion to format 2.

Format 1 wraps each value: {"kind": ..., "fields": ...} for an object, {"array": ...} for an array
and {"json": ...} for a mapping. It left two thresholds to the code, and they are filled in here.
"""

from typing import Any

HOLD_SECONDS = 1.5


def upgrade(stored: dict[str, Any]) -> dict[str, Any]:
    model = stored["fields"]
    fitted, recipe = model["fitted"]["fields"], model["recipe"]["recipe"]
    about, parameters = model["about"]["json"], _unwrapped(fitted["predictor"])
    if "variable" in parameters:
        parameters["feature"] = parameters.pop("variable")
    if "layers" in parameters:
        parameters["layers"] = [
            [x["weights"], x["biases"], x["shift"]] for x in parameters["layers"]
        ]
    return {
        "labels": fitted["labels"],
        "families": model["families"]["json"],
        "recipe": recipe | {"array": recipe["config"], "bank": recipe.get("bank")},
        "scaling": _unwrapped(fitted["scaling"]),
        "classifier": about["classifier"],
        "settings": fitted["settings"]["json"],
        "parameters": parameters,
        "temperature": model["temperature"],
        "thresholds": {
            "least_confidence": model["least_confidence"],
            "unsure_weight": sum(label != "unsure" for label in fitted["labels"]) / 2,
            "hold_seconds": HOLD_SECONDS,
        },
        "frame_rule": _unwrapped(model["rule"]),
        "board": model.get("board", ""),
        "smaller": list(map(upgrade, model.get("smaller", []))),
        "about": about,
    }


def _unwrapped(stored: Any) -> Any:
    match stored:
        case {"array": name}:
            return name
        case {"fields": parts}:
            return {name: _unwrapped(part) for name, part in parts.items()}
        case list():
            return list(map(_unwrapped, stored))
    return stored
