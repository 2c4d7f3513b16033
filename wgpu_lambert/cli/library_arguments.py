"""Turning parsed options into the arguments of the library's functions."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

from ..dataset.appearance import Appearance


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Return the named options that have a value, so that the library's defaults hold for the rest."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def appearance_of(options: Namespace) -> Appearance:
    """Return the choices for how a model is shown."""
    return Appearance(**given(options, *(field.name for field in fields(Appearance))))


def output_names(options: Namespace) -> tuple[str, ...]:
    """Return the outputs asked for, checked, once each and in the order given."""
    from ..output.stream_writer import checked_outputs

    return checked_outputs(options.outputs or "color", options.depth_unit)
