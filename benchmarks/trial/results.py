"""results.json, which is saved after each case, and from which a later run goes on."""

import sys
from collections.abc import Iterable
from pathlib import Path

from trial.plan import Case, Json, read_versioned, write_versioned


def get_status(result: Json) -> str:
    """An `error` is a failure. `absent` says which tool or library the case was passed over for."""
    return "failed" if result.get("error") else "absent" if result.get("absent") else "passed"


def join(results: Iterable[Json]) -> dict[tuple[str, str], Json]:
    """By stage and name. A later result replaces an earlier one, in its place."""
    return {(result["stage"], result["name"]): result for result in results}


class Results:
    def __init__(self, path: Path, plan: Json) -> None:
        self._path = path
        self._order = list(join(plan["cases"]))
        earlier = read_versioned(path) if path.exists() else {}
        self._results = join(earlier.get("results", []))
        self.setting = {
            "device": earlier.get("device"),
            "target": earlier.get("target", plan["target"]),
            "compiler": plan["compiler"],
        }
        self._require("target", plan["target"])

    def _require(self, key: str, value: str) -> None:
        if self.setting[key] not in (None, value):
            sys.exit(
                f"error: {self._path} is of the {key} {self.setting[key]}, but this run is of"
                f" {value}; name another folder with -o"
            )
        self.setting[key] = value

    def set_device(self, device: str) -> None:
        self._require("device", device)

    def find(self, case: Case) -> Json | None:
        """Its result, unless that is of an earlier build."""
        result = self._results.get((case.stage, case.name))
        return result if result and result["fingerprint"] == case.fingerprint else None

    def is_settled(self, case: Case) -> bool:
        """What was absent may have been installed since."""
        return (result := self.find(case)) is not None and get_status(result) != "absent"

    def add(self, case: Case, answer: Json) -> None:
        keys = ("stage", "group", "name", "after", "work", "fingerprint")
        known = {key: getattr(case, key) for key in keys}
        rest = {key: answer[key] for key in answer if key not in ("label", *self.setting)}
        self._results[case.stage, case.name] = known | {"error": None} | rest
        write_versioned(self._path, self.document)

    @property
    def document(self) -> Json:
        planned = {key: self._results[key] for key in self._order if key in self._results}
        return self.setting | {"results": list((planned | self._results).values())}
