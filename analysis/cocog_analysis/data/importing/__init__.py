"""Trials that other programs recorded."""

from cocog_analysis.data.importing.convert import import_trials
from cocog_analysis.data.importing.folder import read_imported
from cocog_analysis.data.importing.layout import Layout

__all__ = ["Layout", "import_trials", "read_imported"]
