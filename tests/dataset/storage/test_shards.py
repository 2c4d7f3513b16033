"""Shards hold each finished model once, whatever happens to the runs that write them."""

import io
import itertools
import os
import shutil
import signal
import sys
import tarfile
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import wgpu_lambert as wl
from tests.support.isolation import in_fresh_process
from tests.support.shards import samples_in
from tests.support.small_models import contents, pixels, write_box
from wgpu_lambert.dataset.storage import durability
from wgpu_lambert.dataset.storage.shards import collection
from wgpu_lambert.dataset.storage.shards.archive import appending
from wgpu_lambert.dataset.storage.shards.collection import OpenShard, ShardCollection
from wgpu_lambert.dataset.storage.shards.index import ShardEntry
from wgpu_lambert.dataset.storage.sources import Fingerprint, Sources
from wgpu_lambert.dataset.storage.store import open_store

FIRST = dict.fromkeys("abcd", "old")
SECOND = FIRST | dict.fromkeys("bdefghijk", "new")
THREE_MODELS = 3 * 1024


def write(out, models, order=lambda entries: entries):
    """Do as a run with two workers does, for models of one file that holds a text. Return those written."""
    with open_store(out, {}) as store, closing(ShardCollection(store, THREE_MODELS)) as shards:
        shards.recover()
        workers, written = itertools.cycle([OpenShard(store, THREE_MODELS) for _ in range(2)]), []

        def outcomes():
            for (model, text), worker in zip(models.items(), workers, strict=False):
                sources, recorded = Sources(Fingerprint(text, []), {}, False, 0), shards.sources_of(model)
                if recorded != sources:
                    with appending(worker.slot(replaces=recorded is not None), 1) as samples:
                        samples.add(0, model, [text.encode()])
                    written.append(model)
                    yield (
                        ShardEntry(model, samples.extent, sources),
                        not recorded and worker.advance(samples.extent),
                    )

        for outcome in order(outcomes()):
            shards.add(*outcome)
        shards.settle(workers_are_gone=True)
    return "".join(written)


def held(out):
    """Return the text of each model, having checked that shards are whole and no model is there twice."""
    found = []
    for path in out.glob("*.tar"):
        with tarfile.open(path) as shard:
            found += [(member.name, shard.extractfile(member).read().decode()) for member in shard]
            assert path.read_bytes()[shard.offset :] == bytes(1024)
    assert len(dict(found)) == len(found)
    return dict(found)


def is_killed_at(step, work):
    """Run `work` in a process that gets SIGKILL before its `step`th change to a file, if it gets so far."""
    steps = itertools.count()

    def count(event, arguments):
        opens_to_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (opens_to_write or event in ("os.rename", "os.remove", "os.truncate")) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    if (child := os.fork()) == 0:
        sys.addaudithook(count)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@in_fresh_process
def test_a_kill_at_any_step_of_a_run_or_of_its_resuming_loses_and_doubles_nothing():
    collection._MOST_BYTES_TO_MERGE = 1024  # so that some of the last files are renamed, and some copied
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "first"), FIRST)
        for step in itertools.count():
            out = shutil.copytree(Path(folder, "first"), Path(folder, str(step)))
            if not is_killed_at(step, partial(write, out, SECOND)):
                break
            assert FIRST.keys() <= held(out).keys()
            is_killed_at(step % 17, partial(write, out, SECOND))
            assert FIRST.keys() <= held(out).keys()

            write(out, SECOND)

            assert held(out) == SECOND
            assert write(out, SECOND) == ""
            assert len(list(out.glob(".shards/shard-*"))) == len(list(out.glob("*.tar")))
        assert step > 30


def test_outcomes_may_come_in_any_order_and_some_never(tmp_path):
    models = dict.fromkeys("abcdefghijkl", "text")

    write(tmp_path, models, lambda outcomes: [each for each in outcomes if each[0].model != "c"][::-1])

    assert held(tmp_path).keys() == models.keys() - {"c"}
    assert write(tmp_path, models) == "c"
    assert held(tmp_path) == models


@pytest.mark.parametrize(
    ("name", "harm", "again"),
    [
        ("shard-000000.tar", lambda data: data[:512] + bytes(512) + data[1024:], "a"),
        ("shard-000000.tar", lambda data: data[:1600], "bc"),
        (".shards/shard-000000.unflushed", lambda data: data[:-9], "c"),
        (".shards/shard-000000.unflushed", lambda _: b"", "abc"),
    ],
)
def test_only_the_models_that_a_power_cut_has_harmed_are_written_again(tmp_path, name, harm, again):
    models, path = dict.fromkeys("abc", "text"), tmp_path / name
    write(tmp_path, models)
    status = path.stat()
    path.write_bytes(harm(path.read_bytes()))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    assert write(tmp_path, models) == again
    assert held(tmp_path) == models


@pytest.mark.parametrize("flush_delay", [0, 60])
def test_a_shard_that_the_user_has_changed_is_left_alone_until_it_is_deleted(
    tmp_path, monkeypatch, flush_delay
):
    monkeypatch.setattr(durability, "_FLUSH_DELAY", flush_delay)
    for _ in range(2):
        write(tmp_path, FIRST)
    with tarfile.open(path := tmp_path / "shard-000000.tar", "a") as shard:
        shard.addfile(tarfile.TarInfo("caption"))
    os.utime(path, (later := path.stat().st_mtime + 1, later))
    before = contents(tmp_path)

    with pytest.raises(ValueError, match=r"shard-000000\.tar has been changed"):
        write(tmp_path, FIRST)
    assert contents(tmp_path) == before
    path.unlink()
    assert len(write(tmp_path, FIRST)) == 3
    assert held(tmp_path) == FIRST

    shutil.rmtree(tmp_path / ".shards")
    with pytest.raises(ValueError, match="lost its index"):
        write(tmp_path, FIRST)


def test_changed_touched_broken_and_mended_models_each_end_up_there_once(tmp_path):
    models, out = tmp_path / "models", tmp_path / "out"

    def setup(scene, rng):
        # A depth of 100 is too far for the unit, so a box that is 9 long fails after its first view.
        return wl.Camera.look_at([(0, 0, 10), (0, 0, 109 if scene.bounds[1, 2] == 9 else 10)], fov=0.1)

    def run(**lengths):
        for name, length in lengths.items():
            write_box(models / f"{name}.obj", high=(1, 1, length))
        options = {"format": "webdataset", "shard_size": 0.006, "depth_unit": 1e-3, "workers": 1}
        report = wl.render_dataset(models, out, 1, 4, "depth", setup=setup, progress=False, **options)
        samples = sorted(samples_in(out, ()), key=lambda sample: sample["__key__"])
        shown = [
            f"{each['__key__'][0]}{10 - pixels(io.BytesIO(each['depth.png']))[2, 2] // 1000}"
            for each in samples
        ]
        assert shown[::2] == shown[1::2]
        return report.rendered, report.skipped, list(report.failed), " ".join(shown[::2])

    assert run(a=1, b=9, c=1, d=1, e=1) == (4, 0, ["b.obj"], "a1 c1 d1 e1")
    assert run(a=2, b=3, c=9, d=1) == (2, 2, ["c.obj"], "a2 b3 c1 d1 e1")
    assert run(c=1) == (0, 5, [], "a2 b3 c1 d1 e1")
    assert len(list(out.glob("*.tar"))) == 3
