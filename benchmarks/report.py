"""Results as Markdown, and the check that what was compared drew the same thing."""

import os
import platform
import re
from pathlib import Path

import numpy as np
from PIL import Image

from .groups import CORES, OURS, PLAIN

# The share of a silhouette's pixels that may differ. Rasterisers that sample pixel centres differ
# only where they round an edge differently; anti-aliasing moves every edge a little.
SAME_SAMPLES, OTHER_SAMPLES = 0.002, 0.05
SAME_TOTALS = 0.01  # Where values are compared by their sum, and not as pictures.
COLOR_TOLERANCE = 2  # Of 255, between our own two rasterisers.


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{processor[1] if processor else platform.machine()}, {CORES} cores, load {os.getloadavg()[0]:.1f}; "
        f"Python {platform.python_version()}, numpy {np.__version__}"
    )


def picture_difference(first, second, colors_too, least_alpha):
    """The share of the pixels covered in either picture that are covered in only one, or differ in colour."""
    a, b = (np.asarray(Image.open(result["picture"])).astype(int) for result in (first, second))
    in_a, in_b = a[..., 3] >= least_alpha, b[..., 3] >= least_alpha
    differs = in_a ^ in_b
    if colors_too:  # From inside a room the silhouette says nothing.
        differs |= np.abs(a - b).max(axis=-1) > COLOR_TOLERANCE
    return float(differs.sum() / (in_a | in_b).sum())


def figure(value):
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def line(cells):
    return f"| {' | '.join(cells)} |"


class Report:
    """One table's text, and whether wgpu-lambert failed in it or a picture was not the same."""

    def __init__(self, table):
        self.table = table
        self.columns = list(dict.fromkeys(column for row in table.rows.values() for column in row))
        self.notes = {}  # As an ordered set.
        self.differences = {}
        self.failed = False

    def head(self):
        names = ["", *self.columns]
        return "\n".join(
            [f"\n### {self.table.title}\n", line(names), line(["---"] + ["---:"] * len(self.columns))]
        )

    def row(self, name, results):
        """`results` holds the result of each job in that row, by column."""
        reference = next(iter(results.values()))
        cells = {column: self.cell(name, column, result, reference) for column, result in results.items()}
        return line([name, *(cells.get(column, "") for column in self.columns)])

    def cell(self, name, column, result, reference):
        job, metric = self.table.rows[name][column], self.table.metric
        if "error" in result:
            outcome = "skipped" if result.get("skipped") else "failed"
            self.failed |= outcome == "failed" and job.renderer == OURS and not job.library
            self.notes[f"{column} {outcome}: {result['error']}"] = None
            return outcome
        if result.get("device"):
            self.notes[f"{'wgpu-lambert' if job.renderer == OURS else column} on {result['device']}"] = None
        text = f"{figure(result[metric])} {result.get('remark') or ''}".strip()
        if result is reference or "error" in reference:
            return text
        ratio = result[metric] / reference[metric]
        text += f" ({figure(1 / ratio if metric.endswith('rate') else ratio)}x)"
        if "total" in result and abs(result["total"] / reference["total"] - 1) > SAME_TOTALS:
            self.failed = True
            text += " **other values**"
        if self.table.same_pictures and column != PLAIN:
            least_alpha = 1 if job.work.as_loaded else 128  # Each renderer gives glass another alpha.
            difference = picture_difference(reference, result, job.renderer == OURS, least_alpha)
            self.differences[column] = max(difference, self.differences.get(column, 0))
            if difference > (
                OTHER_SAMPLES if result.get("multisampled") or job.work.antialias else SAME_SAMPLES
            ):
                self.failed = True
                self.notes[f"{name}: {reference['picture']} is not the same as {result['picture']}"] = None
                text += " **other picture**"
        return text

    def foot(self):
        notes = list(self.notes)
        if self.differences:
            shares = ", ".join(f"{column} {share:.3%}" for column, share in self.differences.items())
            notes.append(f"pixels that differ from the first column's picture, at most: {shares}")
        return "".join(f"\n- {note}" for note in notes)
