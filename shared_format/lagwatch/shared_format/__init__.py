"""The model as plain data, and its file. Both the trainer and the runtime build on this."""

from lagwatch.shared_format.errors import InputError, JobError, ModelError
from lagwatch.shared_format.model import Model
from lagwatch.shared_format.model_file import checksum, load, save
from lagwatch.shared_format.results import Scores, Status
from lagwatch.shared_format.state import State

__all__ = [
    "InputError",
    "JobError",
    "Model",
    "ModelError",
    "Scores",
    "State",
    "Status",
    "checksum",
    "load",
    "save",
]
