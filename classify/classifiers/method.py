"""How a classifier is fitted to training clips: splits, scaling, selection and tuning."""

from dataclasses import dataclass, field

from houghchip.classify.classifiers import classifier
from houghchip.classify.features import Settings
from houghchip.classify.features.recipe import Recipe
from houghchip.model.errors import InputError


@dataclass(frozen=True)
class Method:
    """Everything about a fit but the data.

    Parameters
    ----------
    classifier : str, optional
        Its name. The default is the one that suits the features best.
    settings : mapping
        Settings of the classifier by name. What is set here is not tuned.
    tune : bool
        Choose the other settings by five-fold cross-validation.
    select : int, optional
        Select at most this many features.
    selector : str, optional
        The classifier whose error selects them. A Gaussian one selects for itself by default,
        and RDA selects for the others.
    components : int, optional
        Keep this many principal components.
    seed : int
        Seeds the splits and the classifier.
    """

    classifier: str | None = None
    settings: Settings = field(default_factory=dict)
    tune: bool = False
    select: int | None = None
    selector: str | None = None
    components: int | None = None
    seed: int = 0

    def name(self, recipe: Recipe) -> str:
        return self.classifier or recipe.widest_set.classifier

    def starting_settings(self, recipe: Recipe) -> dict[str, float | str]:
        """The classifier's defaults, then those that suit the features, then the user's."""
        name = self.name(recipe)
        kind = classifier(name)
        if kind.raw_features and (
            recipe.name != kind.raw_features or self.select or self.components
        ):
            raise InputError(f"{name} takes the {kind.raw_features} features alone, and whole")
        unknown = sorted(set(self.settings) - set(kind.defaults))
        if unknown:
            known = ", ".join(kind.defaults) or "none"
            raise InputError(f"{name} has no setting {unknown[0]!r}; it has {known}")
        suited = recipe.widest_set.settings.get(name, {})
        return kind.checked({**suited, **self.settings})

    def for_selection(self, recipe: Recipe) -> "Method":
        name = self.name(recipe)
        selector = self.selector or (name if classifier(name).as_rda else "rda")
        return Method(selector, self.settings if selector == name else {}, seed=self.seed)
