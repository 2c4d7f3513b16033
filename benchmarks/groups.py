"""The tables: which work is timed, on which renderers."""

import os
from dataclasses import dataclass, replace

from .work import Work

OURS = "lambert"
PEERS = ("moderngl", "pyrender", "pygfx", "pyvista")
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Job:
    """One measurement. Equal jobs are run once, in however many tables they stand."""

    work: Work
    renderer: str = OURS
    task: str = "draw"
    time_share: float = 1.0  # Of --seconds.


@dataclass(frozen=True)
class Table:
    title: str
    rows: dict[str, dict[str, Job]]  # Row name: column name: job. The first column is the reference.
    metric: str = "rate"  # Rates are better when high, the rest when low.
    same_pictures: bool = False


def against(peers, work, task="draw"):
    theirs = {peer: Job(replace(work, streamed=False), peer, task) for peer in peers}
    return {"wgpu-lambert": Job(work, task=task), **theirs}


def rasterizers(work):
    return {
        name: Job(replace(work, rasterizer=name), time_share=0.5) for name in ("auto", "hardware", "compute")
    }


def tenfold(work, task="draw", **more):
    return {
        "1x": Job(work, task=task, time_share=0.5),
        "10x": Job(replace(work, **more), task=task, time_share=0.5),
    }


def time_and_memory(title, rows):
    return [
        Table(f"{title}: milliseconds", rows, "ms"),
        Table(f"{title}: peak host memory, MiB", rows, "mib"),
    ]


def model(suffix, triangles=1_000_000, **more):
    return Work("knot", triangles, suffix=suffix, **more)


DENSE = Work()
BODY = Work("knot", 14_000, moving="vertices", streamed=False)
NODES = Work(triangles=80, copies=2000, moving="nodes", streamed=False)
INSTANCES = replace(NODES, moving="instances")
FORMATS = ("glb", "ply", "stl", "obj")

STREAMS = {
    "coarse: 1,280 triangles, 512 x 512": Work(triangles=1280),
    "dense: 81,920 triangles, 512 x 512": DENSE,
    "tiny: 20,480 triangles, 128 x 128": Work(triangles=20_480, width=128, height=128),
    "scan: 1,310,720 triangles, 1024 x 1024": Work(triangles=1_310_720, width=1024, height=1024),
}
CALLS = {
    "one view a call, dense": against(PEERS, replace(DENSE, streamed=False)),
    "new vertices each call, 14,000 triangles": against(PEERS[:3], BODY),
    "the same by `stream` with `per_view`": against(PEERS[:3], replace(BODY, streamed=True)),
    "2,000 nodes, each moved": {
        **against(PEERS[:3], NODES),
        "moderngl": Job(INSTANCES, "moderngl"),  # It has no nodes.
    },
    "2,000 instances moved in bulk": against(["moderngl", "pygfx"], INSTANCES),
    "100,000 instances moved in bulk": against(["moderngl"], replace(INSTANCES, copies=100_000)),
}
FEATURES = {
    "plain": against(["pyrender", "pygfx"], DENSE),
    "textured, anti-aliased": against(["pyrender", "pygfx"], Work(textured=True, antialias=True)),
    "64 point lights": against(["pygfx"], Work(point_lights=64)),
    "64 point lights of short range": against([], Work(point_lights=64, light_range=1.0)),
    "shadows, on a floor": against(["pyrender", "pygfx"], Work("blob_on_floor", shadows=True)),
}
AHEAD = {
    name: {"recorded ahead": Job(work), "not": Job(replace(work, records_ahead=False))}
    for name, work in {
        "1,280 triangles, 128 x 128": Work(triangles=1280, width=128, height=128, streamed=False),
        "81,920 triangles, 512 x 512": replace(DENSE, streamed=False),
    }.items()
}
UNUSUAL = {
    "knot: 5,000 triangles, 333 x 197": Work("knot", 5000, 333, 197),
    "slivers: 12,000 triangles, 641 x 479": Work("slivers", 12_000, 641, 479),
    "room: 240 triangles, 1280 x 720": Work("room", 240, 1280, 720),
    "mixed: 300,000 triangles in a room, 800 x 600": Work("mixed", 300_000, 800, 600),
}
SCALES = {
    "triangles: 200,000": tenfold(Work("knot", 200_000), triangles=2_000_000),
    "nodes: 2,000, each moved": tenfold(NODES, copies=20_000),
    "views: 300 in one stream": tenfold(Work(triangles=1280, width=256, height=256, views=300), views=3000),
    "pixels: 512 x 512": tenfold(DENSE, width=1619, height=1619),
}
HUGE = {
    "triangles: 2,000,000": tenfold(Work("knot", 2_000_000), triangles=20_000_000),
    **{
        f"{suffix}: 1,000,000 triangles": tenfold(model(suffix), "load", triangles=10_000_000)
        for suffix in FORMATS
    },
}
DATASET = {
    f"{triangles:,} triangles, {'two' if two_sided else 'one'}-sided": against(
        ["pyrender"], model("glb", triangles, two_sided=two_sided, views=24, models=12 * CORES), "dataset"
    )
    for triangles, two_sided in [(2000, False), (20_000, False), (200_000, False), (20_000, True)]
}
SMALL_MODELS = model("ply", 100, width=16, height=16, views=1, models=1000)
COLD = {
    "import and open a device": Job(Work(), task="open_device"),
    "`wgpu-lambert render`": Job(model("obj", 70_000), task="render_command"),
}

GROUPS = {
    "stream": [
        Table(
            "`stream`: views a second",
            {name: against(PEERS, work) for name, work in STREAMS.items()},
            same_pictures=True,
        )
    ],
    "calls": [Table("Calls and motion at 512 x 512: views a second", CALLS, same_pictures=True)],
    "features": [
        Table("Features, on the dense mesh by `stream`: views a second", FEATURES, same_pictures=True)
    ],
    "auto": [
        Table(
            f"The choice of rasteriser, {how}: views a second",
            {name: rasterizers(replace(work, streamed=streamed)) for name, work in UNUSUAL.items()},
            same_pictures=True,
        )
        for how, streamed in [("by `stream`", True), ("one view a call", False)]
    ],
    "ahead": [Table("Recording the next call ahead: views a second", AHEAD, same_pictures=True)],
    "load": [
        Table(
            "From a file of a million triangles to its first frame: milliseconds",
            {suffix: against(["pyrender"], model(suffix), "load") for suffix in FORMATS},
            "ms",
        )
    ],
    "scale": time_and_memory("Ten times the work", SCALES),
    "dataset": [
        Table(
            "`dataset` at 24 views of 512 x 512, start-up included: models a minute",
            DATASET,
            same_pictures=True,
        ),
        Table("The same, once every worker has started: models a minute", DATASET, "steady_rate"),
        Table(
            "`dataset`: the parent's peak memory, MiB",
            {"small models: 1,000": tenfold(SMALL_MODELS, "dataset", models=10_000)},
            "mib",
        ),
    ],
    "cold": [Table("From a cold process: milliseconds", {"one model to a PNG": COLD}, "ms")],
    "huge": time_and_memory("Ten times the work, up to the largest", HUGE),
}
DEFAULT_GROUPS = [name for name in GROUPS if name != "huge"]
