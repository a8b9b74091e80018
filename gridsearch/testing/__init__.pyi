from .classifiers import check_classifier as check_classifier
from .selectors import check_selector as check_selector
