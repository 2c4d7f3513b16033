"""The tables: which work is timed, on which renderers."""

import os
from dataclasses import dataclass, replace

from .work import LENSES, Work

OURS = "lambert"
PEERS = ("moderngl", "pyrender", "pygfx", "pyvista", "nvdiffrast", "mitsuba", "f3d")
GENERAL_PEERS = PEERS[:4]
PLAIN = "plain"  # The column that has a row's work without what the row is about.
ALL_SAMPLES = "*.glb"  # As a dataset's sample: every textured GLB file among the real models.
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Job:
    """One measurement. Equal jobs are run once, in however many tables they stand."""

    work: Work
    renderer: str = OURS
    task: str = "draw"
    time_share: float = 1.0  # Of --seconds.
    library: str = ""  # The checkout to take wgpu-lambert from, if not this one.


@dataclass(frozen=True)
class Table:
    title: str
    rows: dict[str, dict[str, Job]]  # Row name: column name: job. The first column is the reference.
    metric: str = "rate"  # Rates are better when high, the rest when low.
    same_pictures: bool = False


def inputs_of(job):
    """The jobs whose results a job is given: our picture and the converged one, where it compares them."""
    if job.task not in ("light_error", "brightness", "equal_error"):
        return []
    return [
        Job(job.work, task="first_picture", library=job.library),
        Job(replace(job.work, look="occluded"), "mitsuba", "reference"),
    ]


def against(peers, work, task="draw", plain=None):
    # A peer has one way to do the work, so rows that differ only in our call share its measurement.
    theirs = replace(work, call="single", views=work.views if task == "dataset" else 0)
    return {
        "wgpu-lambert": Job(work, task=task),
        **({PLAIN: Job(plain)} if plain else {}),
        **{peer: Job(theirs, peer, task) for peer in peers},
    }


def headline(work):
    ours, *theirs = against(["pyvista", "pyrender", "pygfx", "moderngl"], work).items()
    return {"`stream`": ours[1], "one view a call": Job(replace(work, call="single")), **dict(theirs)}


def beside_plain(peer, plain, **changes):
    return against([peer], replace(plain, **changes), plain=plain)


def over(**changes):
    work = replace(KNOT, width=1920, height=1080, **changes)
    return {
        name: Job(work, task=task, time_share=0.3)
        for name, task in [("wgpu-lambert", "over"), ("Pillow", "over_by_pillow")]
    }


def rasterizers(work):
    return {
        name: Job(replace(work, rasterizer=name), time_share=0.5) for name in ("auto", "hardware", "compute")
    }


def tenfold(work, task="draw", **more):
    return {
        "1x": Job(work, task=task, time_share=0.5),
        "10x": Job(replace(work, **more), task=task, time_share=0.5),
    }


def errors(work):
    return {
        "wgpu-lambert": Job(work, task="light_error"),
        "with no occlusion": Job(replace(work, look="sky"), task="light_error"),
        "black: the mean brightness": Job(work, task="brightness"),
    }


def first_pictures(work):
    return {
        "wgpu-lambert": Job(work, task="first_picture"),
        "Mitsuba, to the same error": Job(work, "mitsuba", "equal_error"),
        "Mitsuba, converged": Job(work, "mitsuba", "reference"),
    }


def with_maps(work, task="draw"):
    ours, theirs = against(["pyrender"], work, task).items()
    return dict([ours, (PLAIN, Job(replace(work, materials="lambert"), task=task)), theirs])


def time_and_memory(title, rows):
    return [
        Table(f"{title}: milliseconds", rows, "ms"),
        Table(f"{title}: peak host memory, MiB", rows, "mib"),
    ]


def model(suffix, triangles=1_000_000, **more):
    return Work("knot", triangles, suffix=suffix, **more)


DENSE = Work()
KNOT = Work("knot", 14_000)
BUNNY = Work(sample="stanford-bunny.obj")
HELMET = Work(sample="DamagedHelmet.glb", textured=True)
GLASS = Work(sample="GlassVaseFlowers.glb", as_loaded=True)
BODY = replace(KNOT, moving="vertices", call="single")
NINE_TEXTURES = Work("knot", 2400, copies=9, textured=True, call="single")
NODES = Work(triangles=80, copies=2000, moving="nodes", call="single")
INSTANCES = replace(NODES, moving="instances")
FORMATS = ("glb", "ply", "stl", "obj")

HEADLINE = {"made: 81,920 triangles": headline(DENSE), "bunny: 69,451 triangles": headline(BUNNY)}
EVERYDAY = {
    "plain: 14,000 triangles, beside culled with no anti-aliasing": against(
        ["moderngl"], KNOT, plain=replace(KNOT, culled=True, antialias=False)
    ),
    "plain: the bunny, likewise": against(
        ["moderngl"], BUNNY, plain=replace(BUNNY, culled=True, antialias=False)
    ),
    "`render` of 512 views": beside_plain("moderngl", KNOT, call="batch", views=512),
    "a see-through body": beside_plain("moderngl", KNOT, opacity=0.6),
    "a glTF with glass": against(["pyrender"], GLASS, plain=KNOT),
    "one line added": beside_plain("moderngl", KNOT, line=True),
    "a moving body with a shadow, by `per_view`": beside_plain(
        "pygfx", KNOT, moving="vertices", shadows=True
    ),
    "two million points of 2 pixels": against(["moderngl"], replace(KNOT, points=2_000_000)),
    "into CUDA tensors": against([], replace(KNOT, call="cuda"), plain=KNOT),
    "into CUDA tensors, 81,920 triangles": beside_plain("nvdiffrast", DENSE, call="cuda"),
    "a new `Scene` and `Mesh` every call": against(["pyrender"], replace(BODY, moving="mesh")),
    "a new `Scene` and `Mesh` every call: the bunny": against(
        ["pyrender"], replace(BUNNY, moving="mesh", call="single")
    ),
    "one small new texture beside eight large ones": beside_plain("pygfx", NINE_TEXTURES, moving="texture"),
    "two scenes in turn, each with nine large textures": beside_plain(
        "pygfx", NINE_TEXTURES, moving="scenes"
    ),
}
FILES = {"a helmet with five 2K maps": HELMET, "a glTF with glass": GLASS}
OUR_LOADS = {name: against([], work, "load") for name, work in FILES.items()}
LOADS = {name: against(["pyrender"], work, "load") for name, work in FILES.items()}
TEN_MILLION = {"ten million triangles": against(["moderngl"], Work("knot", 10_000_000), "first_depth")}
OVER = {
    "`over`: a body": over(),
    "`over`: a see-through body": over(opacity=0.6),
    "`over`: a room that covers the photo": over(shape="room", triangles=240),
}
SAMPLE_DATASET = {
    "`dataset` of textured glTF samples": against(
        ["pyrender"], Work(sample=ALL_SAMPLES, views=24, models=12 * CORES), "dataset"
    )
}
OPENGL_MESHES = {
    **{
        f"{'textured' if textured else 'plain'}: {triangles:,} triangles": Work(
            "knot", triangles, textured=textured
        )
        for textured in (False, True)
        for triangles in (2400, 14_000, 120_000)
    },
    "plain: the bunny, 69,451 triangles": BUNNY,
    "textured: a duck, 4,212 triangles": Work(sample="Duck.glb", textured=True),
    "textured: a helmet, 15,452 triangles": HELMET,
}
STREAMS = {
    "coarse: 1,280 triangles, 512 x 512": Work(triangles=1280),
    "dense: 81,920 triangles, 512 x 512": DENSE,
    "dense, culled, with no anti-aliasing": Work(culled=True, antialias=False),
    "tiny: 20,480 triangles, 128 x 128": Work(triangles=20_480, width=128, height=128),
    "scan: 1,310,720 triangles, 1024 x 1024": Work(triangles=1_310_720, width=1024, height=1024),
}
CALLS = {
    "one view a call, dense": against(GENERAL_PEERS, replace(DENSE, call="single")),
    "new vertices each call, 14,000 triangles": against(PEERS[:3], BODY),
    "the same by `stream` with `per_view`": against(PEERS[:3], replace(BODY, call="stream")),
    "2,000 nodes, each moved": {
        **against(PEERS[:3], NODES),
        "moderngl": Job(INSTANCES, "moderngl"),  # It has no nodes.
    },
    "2,000 instances moved in bulk": against(["moderngl", "pygfx"], INSTANCES),
    "100,000 instances moved in bulk": against(["moderngl"], replace(INSTANCES, copies=100_000)),
}
FEATURES = {
    "plain": against(["pyrender", "pygfx"], DENSE),
    "textured": against(["pyrender", "pygfx"], Work(textured=True)),
    "64 point lights": against(["pygfx"], Work(point_lights=64)),
    "64 point lights of short range": against([], Work(point_lights=64, light_range=1.0)),
    "shadows, on a floor": against(["pyrender", "pygfx"], Work(shadows=True)),
}
AHEAD = {
    name: {"recorded ahead": Job(work), "not": Job(replace(work, records_ahead=False))}
    for name, work in {
        "1,280 triangles, 128 x 128": Work(triangles=1280, width=128, height=128, call="single"),
        "81,920 triangles, 512 x 512": replace(DENSE, call="single"),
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
    f"{triangles:,} triangles, {'one' if culled else 'two'}-sided": against(
        ["pyrender"], model("glb", triangles, culled=culled, views=24, models=12 * CORES), "dataset"
    )
    for triangles, culled in [(2000, False), (20_000, False), (200_000, False), (20_000, True)]
}
DATASET_OPTIONS = {
    f"{triangles:,} triangles, with each option": {
        column: Job(model("glb", triangles, views=24, models=12 * CORES, **option), task="dataset")
        for column, option in {
            "folders": {},
            "with `setup`": {"setup": True},
            "shards": {"shards": True},
        }.items()
    }
    for triangles in (2000, 20_000)
}
THROUGH_LENSES = {
    f"{lens}: {name}": against([], replace(work, lens=lens), plain=work)
    for name, work in {
        "14,000 triangles": KNOT,
        "the bunny": BUNNY,
        "a room of 240": Work("room", 240),
    }.items()
    for lens in LENSES
}
NEW_OUTPUTS = {
    **{
        f"`{name}`": {"wgpu-lambert": Job(work, task="Outputs"), "the link": Job(work, task="Link")}
        for name in ("position", "object_position", "distance", "barycentric")
        for work in [replace(KNOT, output=name)]
    },
    **{
        f"an attribute: {name}": {
            column: Job(replace(KNOT, output="features", channels=channels), task=task)
            for column, task in [("wgpu-lambert", "Outputs"), ("the link", "Link"), ("numpy", "ByNumpy")]
        }
        for name, channels in [("labels", 0), ("3 floats", 3), ("32 floats", 32), ("384 floats", 384)]
    },
}
VISIBILITY = {
    f"visibility: {how}": against(
        ["pyrender"], Work("knot", 14_000, 640, 480, copies=15, call=call), "Counter"
    )
    for how, call in [("all views in one call", "batch"), ("one view a call", "single")]
}
LIT_SCENES = {
    "a scan: the bunny": BUNNY,
    "made, as large as that scan: a knot": Work("knot", 70_000),
    "a CAD part: a bracket": Work("bracket", 12_000),
    "a room, from inside": Work("furnished", 2400),
}
OCCLUDED = {name: replace(work, look="occluded") for name, work in LIT_SCENES.items()}
MAPPED_FILES = {
    "the helmet": replace(HELMET, as_loaded=True, look="default"),
    "a made glTF": replace(KNOT, suffix="glb", textured=True, as_loaded=True, look="default"),
}
CHARACTERS = {
    f"{name}, {how}": beside_plain(
        "f3d", Work(sample=f"{name}.glb", as_loaded=True, depth=False, call=call), moving="animation"
    )
    for name in ("Fox", "CesiumMan", "BrainStem")
    for how, call in [("by `stream`", "stream"), ("by `pose`, one view a call", "single")]
}
SMALL_MODELS = model("ply", 100, width=16, height=16, views=1, models=1000)
COLD = {
    "import and open a device": Job(Work(), task="open_device"),
    "`wgpu-lambert render`": Job(model("obj", 70_000), task="render_command"),
}

FIGURES = {
    "edges of the bunny": beside_plain("pyvista", replace(BUNNY, depth=False), edges=True),
    "edges of a CAD bracket": beside_plain("pyvista", Work("bracket", 12_000, depth=False), edges=True),
    "2,000 spheres": against(["pyvista"], replace(KNOT, points=2000, radius=0.03, depth=False)),
    "200,000 spheres": against(["pyvista"], replace(KNOT, points=200_000, radius=0.006, depth=False)),
}

GROUPS = {
    "headline": [Table("Default settings at 512 x 512: views a second", HEADLINE, same_pictures=True)],
    "everyday": [
        Table("Everyday work at 512 x 512: views a second", EVERYDAY, same_pictures=True),
        Table("Loading a file: milliseconds", OUR_LOADS, "load_ms"),
        Table("The first frame of what was loaded: milliseconds", OUR_LOADS, "frame_ms"),
        Table("Both: milliseconds", LOADS, "ms"),
        Table("Both, in a fresh process, where the shader variant is new: milliseconds", LOADS, "first_ms"),
        Table("From arrays to a first depth map: milliseconds", TEN_MILLION, "ms", same_pictures=True),
        Table("`frame.over` at 1080p: pictures a second", OVER, same_pictures=True),
        Table("At 24 views of 512 x 512, start-up included: models a minute", SAMPLE_DATASET),
    ],
    "vision": [
        Table("Through a lens at 512 x 512, beside a pinhole: views a second", THROUGH_LENSES),
        Table("One output at 512 x 512, of 14,000 triangles: views a second", NEW_OUTPUTS),
        Table("Counts and boxes of 15 objects at 640 x 480: views a second", VISIBILITY),
    ],
    "look": [
        Table(
            "Under the studio sky at 512 x 512, against Mitsuba's direct light: mean error in linear light",
            {f"error: {name}": errors(work) for name, work in OCCLUDED.items()},
            "light",
        ),
        Table(
            "From a new scene to that picture: milliseconds",
            {f"first picture: {name}": first_pictures(work) for name, work in OCCLUDED.items()},
            "ms",
        ),
        Table(
            "Each further view of it, one a call: milliseconds",
            {
                f"further view: {name}": against([], replace(work, call="single", depth=False))
                for name, work in OCCLUDED.items()
            },
            "ms",
        ),
        Table(
            "`scene.studio()` by `stream` at 512 x 512: views a second",
            {
                f"studio: {name}": against([], replace(work, look="studio"), plain=work)
                for name, work in LIT_SCENES.items()
            },
        ),
        Table(
            'A glTF with five 2K maps at 512 x 512, where plain is `materials="lambert"`: views a second',
            {
                f"maps: {name}, {how}": with_maps(replace(work, call=call))
                for name, work in MAPPED_FILES.items()
                for how, call in [("by `stream`", "stream"), ("one view a call", "single")]
            },
            same_pictures=True,
        ),
        Table(
            "From that file to its first frame: milliseconds",
            {f"loading: {name}": with_maps(work, "load") for name, work in MAPPED_FILES.items()},
            "ms",
        ),
    ],
    "motion": [
        Table("Skinned characters in colour at 512 x 512: views a second", CHARACTERS, same_pictures=True)
    ],
    "figures": [Table("Edges and spheres in colour at 512 x 512: views a second", FIGURES)],
    "opengl": [
        Table(
            f"Beside hand-written OpenGL at 512 x 512, {outputs}: views a second",
            {name: against(["moderngl"], replace(work, depth=depth)) for name, work in OPENGL_MESHES.items()},
            same_pictures=True,
        )
        for outputs, depth in [("colour alone", False), ("colour and depth", True)]
    ],
    "stream": [
        Table(
            "`stream`: views a second",
            {name: against(GENERAL_PEERS, work) for name, work in STREAMS.items()},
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
            {name: rasterizers(replace(work, call=call)) for name, work in UNUSUAL.items()},
            same_pictures=True,
        )
        for how, call in [("by `stream`", "stream"), ("one view a call", "single")]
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
        Table("With `setup`, and as shards: models a minute", DATASET_OPTIONS, same_pictures=True),
        Table(
            "`dataset`: the parent's peak memory, MiB",
            {
                "small models: 1,000": tenfold(SMALL_MODELS, "dataset", models=10_000),
                "small models as shards: 1,000": tenfold(
                    replace(SMALL_MODELS, shards=True), "dataset", models=10_000
                ),
            },
            "mib",
        ),
    ],
    "cold": [Table("From a cold process: milliseconds", {"one model to a PNG": COLD}, "ms")],
    "huge": time_and_memory("Ten times the work, up to the largest", HUGE),
}
DEFAULT_GROUPS = [name for name in GROUPS if name != "huge"]
