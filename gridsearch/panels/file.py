"""The panel file: versioned JSON with a checksum. ``docs/panels.md`` describes it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis.bbc_cv import Estimate
from gridsearch.core.errors import InputError
from gridsearch.core.files import replacing
from gridsearch.core.keys import digest
from gridsearch.data.preprocessing import Frozen
from gridsearch.panels import soundness
from gridsearch.panels.panel import RESEARCH_ONLY, Panel
from gridsearch.panels.shift import Profile
from gridsearch.panels.values import Decoder, Encoder, Untrusted, how_to_trust

FORMAT, VERSION = "gridsearch panel", 1
_MOST_BYTES = 1_000_000_000
_AGAIN = "Make it again with `gridsearch panel`."


def write(panel: Panel, path: Path) -> list[str]:
    path = path.expanduser()
    refuse_to_replace(path)
    encode = Encoder()
    try:
        content = encode(_plain(panel))
        text = _laid_out({"format": FORMAT, "version": VERSION, "checksum": digest(content), **content})
        _panel(Decoder(encode.to_trust.values())(content))  # better to learn it now than when the file is needed
    except Exception as error:  # outside estimators and users' models hold all sorts of things
        raise InputError(
            f"This run cannot be saved without pickle ({type(error).__name__}: {error}). Let your own method's model "
            "hold only arrays, numbers, text, lists, dicts and scikit-learn estimators, and name functions with def "
            "at the top of a file. Or choose another run with --run."
        ) from None
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")
    return [how_to_trust(name) for name in encode.to_trust]


def refuse_to_replace(path: Path) -> None:
    """A slip in a name must not cost the user a file of theirs."""
    if path.is_dir() or (path.exists() and path.stat().st_size and not _looks_like_a_panel(path)):
        raise InputError(f"{path} exists and is not a panel, so it is left as it is. Name another file.")


def read(path: Path, trust: Iterable[Any]) -> Panel:
    content, decode = _content(path.expanduser()), Decoder(trust)
    try:
        plain = decode(content)
        if decode.lacking:
            raise Untrusted(
                f"{path} holds types that could run code, so it was not loaded: {list(decode.lacking)}. If you trust "
                "both them and the file's author, name each with --trust (trust=[...] in Python)."
            )
        return _panel(plain)
    except Untrusted:
        raise
    except Exception as error:  # whatever a file makes go wrong is the file's fault
        raise InputError(f"{path} cannot be used here ({type(error).__name__}: {error}). {_AGAIN}") from None


def _looks_like_a_panel(path: Path) -> bool:
    with path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(200)


def _content(path: Path) -> dict[str, Any]:
    other = InputError(f"{path} is not a panel file. Name one that `gridsearch panel` wrote; the data comes second.")
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over {_MOST_BYTES // 10**9} GB, the limit for a panel. Check the name.")
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a panel file; `gridsearch panel` writes one.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        if _looks_like_a_panel(path):
            raise InputError(f"{path} is damaged: it is cut short, or no longer JSON. {_AGAIN}") from None
        raise other from None
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise other
    version, checksum = content.pop("version", None), content.pop("checksum", None)
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{path} has format {version}, newer than this release reads ({VERSION}). Upgrade gridsearch.")
    if version != VERSION or checksum != digest(content):
        raise InputError(f"{path} is damaged or was edited: its checksum does not match. {_AGAIN}")
    return content


def _plain(panel: Panel) -> dict[str, Any]:
    return {
        "use": RESEARCH_ONLY,
        "about": panel.about,
        "estimate": panel.estimate and asdict(panel.estimate),
        "no_estimate": panel.no_estimate,
        "classes": panel.classes.tolist(),
        "positive": panel.positive,
        "features": panel.features.to_dict("records"),
        "centres": panel.centres,
        "scales": panel.scales,
        "classifier": panel.classifier,
        "model": panel.model,
        "example": panel.example,
        "inputs": panel.inputs.tolist(),
        "optional": panel.optional,
        "preprocessing": panel.preprocessing.to_plain(),
        "profiles": [asdict(profile) for profile in panel.profiles],
        "trained_on": sorted(panel.trained_on),
    }


def _panel(plain: dict[str, Any]) -> Panel:
    built = {
        "estimate": plain["estimate"] and Estimate(**plain["estimate"]),
        "classes": np.array(plain["classes"], object),
        "features": pd.DataFrame(plain["features"]),
        "inputs": np.array(plain["inputs"], object),
        "preprocessing": Frozen.from_plain(plain["preprocessing"]),
        "profiles": [Profile(**profile) for profile in plain["profiles"]],
        "trained_on": frozenset(plain["trained_on"]),
    }
    panel = Panel(**{field.name: plain[field.name] for field in fields(Panel)} | built)
    soundness.check(panel)
    if not soundness.gives_its_example(panel):
        raise ValueError("the classifier's code has changed, and no longer gives the scores stored with it")
    return panel


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with one entry to a line, and a row of numbers on one."""
    items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    if not any(isinstance(item, dict | list) for item in items):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    keys = [f"{_laid_out(key)}: " for key in value] if isinstance(value, dict) else [""] * len(items)
    lines = [f"{indent} {key}{_laid_out(item, indent + ' ')}" for key, item in zip(keys, items, strict=True)]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return "\n".join([opening, ",\n".join(lines), indent + closing])
