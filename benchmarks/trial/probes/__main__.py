"""python -m trial.probes MODULE.FUNCTION BUNDLE ROW: prints its result as a line of JSON."""

import importlib
import json
import sys
import traceback
from pathlib import Path

from trial.plan import Json
from trial.probes import Absent, Subject, Wrong

OPTIONAL_LIBRARIES = ("numpy", "torch", "cupy", "jax")


def judge(name: str, subject: Subject) -> Json:
    module, function = name.split(".")
    try:
        finding = getattr(importlib.import_module(f"trial.probes.{module}"), function)(subject)
    except Wrong as wrong:
        return {"error": str(wrong)}
    except Absent as absent:
        return {"absent": str(absent)}
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in OPTIONAL_LIBRARIES:
            return {"absent": f"there is no {error.name}"}
        return {"error": f"{error!r}\n{traceback.format_exc(limit=-3)}"}
    return {"notes": [finding] if finding else []}


if __name__ == "__main__":
    name, bundle, row = sys.argv[1:]
    print(json.dumps({"label": name} | judge(name, Subject(Path(bundle), Path(row)))), flush=True)
