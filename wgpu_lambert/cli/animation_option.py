"""What `--animation` means for one model."""

from collections.abc import Mapping, Sequence


def chosen(words: Sequence[str | None] | None, known: Mapping[str, float]) -> list[str | int] | None:
    """Return the `animation` argument for each use of the option, among a model's `known` animations.

    A name comes first. Otherwise "all" is every one, a number counts from 0, and no word is the first.
    """
    if words is None:
        return None
    animations: list[str | int] = []
    for word in words:
        if word is None:
            animations.append(0)
        elif word in known:
            animations.append(word)
        elif word == "all" and known:
            animations.extend(known)
        else:
            animations.append(int(word) if word.isdecimal() else word)
    return animations
