"""`INC-3` and `FU-7`."""

import re

_HANDLE = re.compile(r"#?\s*(?:(inc|incident|fu)[\s_#\u2010-\u2015-]*)?0*([1-9][0-9]{0,14})")


def incident_handle(number: int) -> str:
    return f"INC-{number}"


def follow_up_handle(number: int) -> str:
    return f"FU-{number}"


def split_handle(value: object) -> tuple[str | None, int] | None:
    """The prefix (`INC`, `FU`, or None for a bare number) and the number, if this is a handle."""
    match = _HANDLE.fullmatch(str(value).strip().lower())
    if not match:
        return None
    return match[1] and ("FU" if match[1] == "fu" else "INC"), int(match[2])


def parse_incident(value: object) -> int:
    """Read `INC-42`, `inc-42`, `#42` or `42`. Raises ValueError for anything else."""
    handle = split_handle(value)
    if not handle or handle[0] == "FU":
        raise ValueError("must be an incident's handle, such as INC-42")
    return handle[1]
