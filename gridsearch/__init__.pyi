# The public names, and where each lives. `__init__.py` imports them from this list when they are first used.
from . import classification as classification
from . import selection as selection
from . import testing as testing
from .analysis.added_value import AddedValue as AddedValue
from .analysis.estimate import Estimate as Estimate
from .analysis.estimate import NoEstimate as NoEstimate
from .analysis.permutation import PermutationTest as PermutationTest
from .analysis.signatures import GeneListResult as GeneListResult
from .analysis.stability import NotMeasured as NotMeasured
from .api import TrackingWarning as TrackingWarning
from .api import check as check
from .api import load_dataset as load_dataset
from .api import load_panel as load_panel
from .api import load_results as load_results
from .api import log_panel as log_panel
from .api import panel as panel
from .api import permute as permute
from .api import predict as predict
from .api import report as report
from .api import run as run
from .api import track as track
from .core.errors import InputError as InputError
from .core.errors import RunError as RunError
from .data.dataset import Dataset as Dataset
from .data.dataset import Finding as Finding
from .engine.forecast import Forecast as Forecast
from .engine.forecast import ResourceEstimate as ResourceEstimate
from .experiment.schema import Experiment as Experiment
from .outputs.figures import Figure as Figure
from .outputs.figures import figures as figures
from .outputs.tracking.exporting import MLflowExport as MLflowExport
from .panels import Panel as Panel
from .panels import PanelWarning as PanelWarning
from .results import Results as Results

__version__: str
