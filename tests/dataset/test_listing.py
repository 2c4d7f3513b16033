"""Rendering only the models that are named."""

import json
import os

import pytest

import wgpu_lambert as wl
from tests.support.small_models import write_box, write_textured_square
from wgpu_lambert.cli import main
from wgpu_lambert.dataset.listing import ModelList, read_list

NAMES = ["#1.obj", "chairs/oak tür.obj", "chairs/old/elm.obj", "table.obj"]


@pytest.fixture
def models(tmp_path):
    for name in NAMES:
        write_box(tmp_path / "models" / name)
    return tmp_path / "models"


def found(paths, models):
    problems = {}
    return list(ModelList(paths, models, models / "out").find(problems.__setitem__)), problems


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_list_is_read_however_it_was_saved(models, tmp_path, encoding, newline):
    lines = [
        "#1.obj",
        "",
        "# table.obj",
        ' ".\\chairs\\oak tür.obj" ',
        f"{models}/chairs/old/elm.obj",
        "./table.obj",
    ]
    (tmp_path / "list.txt").write_text("\n".join([*lines, "table.obj"]), encoding, newline=newline)

    assert found(read_list(tmp_path / "list.txt"), models) == (NAMES, {})


def test_a_list_in_utf_16_is_named(tmp_path):
    (tmp_path / "list.txt").write_text("table.obj", "utf-16")

    with pytest.raises(wl.LoadError, match=r"list\.txt: the text is UTF-16; save it as UTF-8"):
        read_list(tmp_path / "list.txt")


def test_a_folder_stands_for_its_models_and_other_paths_are_reported(models):
    write_box(models / ".hidden" / "a.obj")
    (models / "notes.txt").touch()
    paths = ["chairs/old/elm.obj", "chairs/", "chairs/old", "chairs/gone.obj", ".hidden/a.obj", "notes.txt"]

    names, problems = found(paths, models)

    assert sorted(names) == NAMES[1:3]
    assert list(problems) == paths[3:]
    for reason, cause in zip(problems.values(), ["no such file", "a dot", "not a model"], strict=True):
        assert cause in reason


@pytest.mark.parametrize("path", ["../a.obj", "chairs/../../a.obj", "..\\a.obj", "{}-2/a.obj", "Q:\\a.obj"])
def test_a_path_outside_the_folder_is_refused_before_anything_is_written(models, tmp_path, path):
    with pytest.raises(ValueError, match="is not under"):
        wl.render_dataset(models, tmp_path / "out", models=["table.obj", path.format(models)])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("paths", "cause"), [("table.obj", "a list of paths"), ([], "is empty")])
def test_what_is_no_list_of_models_is_refused(models, tmp_path, paths, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        wl.render_dataset(models, tmp_path / "out", models=paths)


def test_lists_add_up_with_their_failures_and_the_tree_is_not_searched(models, tmp_path, monkeypatch, capsys):
    write_textured_square(models / "chairs" / "old" / "seat.obj", "skin.png")
    out, searched, scandir = tmp_path / "out", [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: searched.append(str(path)) or scandir(path))

    def run(*names):
        (tmp_path / "list.txt").write_text("\n".join(names))
        options = [
            "--views=1",
            "--size=4",
            "--outputs=mask",
            "--workers=1",
            f"--list={tmp_path / 'list.txt'}",
        ]
        main(["dataset", str(models), "-o", str(out), *options])
        failed = [json.loads(line)["model"] for line in (out / "failures.jsonl").read_text().splitlines()]
        return capsys.readouterr().out.removeprefix(f"{out}: ").partition(" (")[0].strip(), failed

    assert run("chairs/old/seat.obj", "late.obj") == ("1 rendered, 1 failed", ["late.obj"])
    assert run("table.obj", "lost.obj") == ("1 rendered, 1 failed", ["late.obj", "lost.obj"])
    write_box(models / "late.obj")
    assert run("late.obj", "chairs/old/seat.obj") == ("1 rendered, 1 already there", ["lost.obj"])

    assert {path for path in searched if path.startswith(str(models))} == {str(models / "chairs" / "old")}
    assert sorted(path.parent.name for path in out.rglob("cameras.json")) == [
        "late.obj",
        "seat.obj",
        "table.obj",
    ]
