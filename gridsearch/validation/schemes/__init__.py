"""The schemes that an experiment can name. Each module holds the class of its name: ``kfold.py`` has ``KFold``."""

from gridsearch.core.lookup import built_in, built_in_names
from gridsearch.validation.base import Scheme

SCHEMES: dict[str, type[Scheme]] = {name: built_in(__name__, name) for name in built_in_names(__name__)}
