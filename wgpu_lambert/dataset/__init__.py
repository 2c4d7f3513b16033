"""Render N views of every model in a folder, on this machine's cores or on a Dask cluster."""

from .run import DatasetReport, render_dataset

__all__ = ["DatasetReport", "render_dataset"]
