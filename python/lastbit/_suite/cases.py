"""Saved cases, for `lastbit replay`. docs/results.md describes the file."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from lastbit import _core
from lastbit._libraries import MOST_DIMS
from lastbit_reports import store

VERSION = 1


class SavedCase(TypedDict):
    subject: str
    ulps: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None
    """None stands for the subject's default."""
    kind: str
    call: dict[str, Any]


def of(subject: str, allowance: float | str | None, kind: str, call: dict[str, Any]) -> SavedCase:
    ulps = None if isinstance(allowance, str) else allowance
    return {"subject": subject, "ulps": ulps, "kind": kind, "call": call}


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def file_name(case: SavedCase) -> str:
    """It depends on the contents alone, so that saving a case never replaces another."""
    return f"{case['call']['op']}-{case['call']['dtype']}-{case['kind']}-{digest(case)[:10]}.json"


def save(case: SavedCase, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (path := folder / file_name(case)).exists():
        store.write(path, case, VERSION)


def load(path: Path) -> SavedCase:
    case = store.read(path, SavedCase, VERSION)
    try:
        call = json.loads(_core.check_scenario(json.dumps(case["call"])))
    except ValueError as error:
        raise store.damaged(path, f"is damaged at call: {error}") from None
    if any(len(each["shape"]) > MOST_DIMS for each in call["inputs"]):
        raise store.damaged(path, f"has an input of more than {MOST_DIMS} dims")
    return {**case, "call": call}
