"""The `import` command."""

import gc
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import webencodings
from cyclopts import Parameter

from incident_log.app.cli.local_log import unopened_log
from incident_log.app.cli.output.progress import progress_bar
from incident_log.app.cli.output.terminal import print_json, say
from incident_log.app.domain.durations import UNITS
from incident_log.app.domain.errors import Refusal
from incident_log.app.domain.imports.record import ImportCounts
from incident_log.app.domain.readers import audience_option
from incident_log.app.domain.text import NAME_LIMIT, one_line, quoted
from incident_log.app.domain.times import parse_zone
from incident_log.app.history.exporting.jsonl import ExportFile
from incident_log.app.history.importing.files import read_files
from incident_log.app.history.importing.importer import import_readings, require_readable
from incident_log.app.history.importing.options import Options
from incident_log.app.history.importing.report import describe
from incident_log.app.history.importing.restore import read_backup
from incident_log.app.history.importing.tables.columns import FIELDS
from incident_log.app.usecases.imports.backups import restore

_NAME_AN_AUDIENCE = "Give people and groups, such as ana,group:security."
_INDEX_NOTE = (
    "Imported incidents are found by meaning once `incident-log index` has run, or a running server has caught up."
)


def import_files(
    files: list[Path],
    /,
    *,
    dry_run: bool = False,
    json: bool = False,
    skip_bad: bool = False,
    skip_duplicates: bool = False,
    source: str = "",
    include_private: bool = False,
    visible_to: list[str] | None = None,
    mappings: Annotated[list[str] | None, Parameter(name="--map")] = None,
    columns: str = "",
    sheet: str = "",
    read_as: list[str] | None = None,
    timezone: str = "UTC",
    day_first: bool = False,
    month_first: bool = False,
    duration_unit: str = "",
    encoding: str = "utf-8",
) -> None:
    """Import CSV, workbooks, Markdown postmortems, JSON records, a vendor's API replies, or our own export.

    Args:
        files: The files, or folders of Markdown. Importing one again updates what it brought.
        dry_run: Report how the files are read and what would happen, and store nothing.
        json: Print the counts and warnings as JSON, and the rest of the report to stderr.
        skip_bad: Leave out rows that cannot be read, instead of stopping.
        skip_duplicates: Leave out new records with the title and start of an incident from another source.
        source: A name for the system that the ids come from. By default, the format.
        include_private: Also import private incidents. Every reader of the log will see them.
        visible_to: Import private incidents for this audience alone, such as ana,group:security.
        mappings: FIELD=COLUMN, such as title=Subject. FIELD= leaves a field unread.
        columns: The names of the columns, for a table without a header, such as started_at,title,duration.
        sheet: The sheet to read, in a workbook with several.
        read_as: THEIRS=OURS, for a severity, a status or a service's id, such as Gold=sev1. WORD=skip leaves rows out.
        timezone: The zone of times that name none, such as Europe/Berlin.
        day_first: 01/02 is 1 February.
        month_first: 01/02 is 2 January.
        duration_unit: The unit of durations that are bare numbers: seconds, minutes, hours or days.
        encoding: The encoding of files that are not UTF-8 or marked as UTF-16.
    """
    if day_first and month_first:
        raise Refusal("Give --day-first or --month-first, not both.")
    if not webencodings.lookup(encoding):
        raise Refusal(f"--encoding {quoted(encoding)} is not known. Try windows-1252, shift_jis or utf-16le.")
    if duration_unit and duration_unit.lower() not in UNITS:
        raise Refusal(f"--duration-unit {quoted(duration_unit)} is not known. Try seconds, minutes, hours or days.")
    try:
        zone = parse_zone(timezone)
    except ValueError as problem:
        raise Refusal(f"--timezone {problem}.") from None
    options = Options(
        source=one_line(source)[:NAME_LIMIT] or None,
        skip_bad=skip_bad,
        skip_duplicates=skip_duplicates,
        include_private=include_private,
        visible_to=audience_option(visible_to, _NAME_AN_AUDIENCE) if visible_to else (),
        mapped=_mapped(mappings or []),
        header=[name.strip() for name in columns.split(",")] if columns else (),
        sheet=sheet or None,
        read_as=[_word_pair(given) for given in read_as or []],
        timezone=zone,
        day_first=day_first if day_first or month_first else None,
        duration_unit=UNITS.get(duration_unit.lower()),
        encoding=encoding,
    )
    gc.set_threshold(100_000)  # The records all stay alive, and walking them again and again gains nothing.
    try:
        counts = _run(files, options, dry_run=dry_run, report_to_stderr=json)
    except MemoryError:
        raise Refusal("There is not enough memory for this import, so split it into smaller files.") from None
    if json:
        totals = {"imported": counts.imported, "updated": counts.updated, "unchanged": counts.unchanged}
        print_json(totals | {"skipped": counts.skipped.total(), "warnings": counts.warnings})
    else:
        say(*_summary(counts, dry_run=dry_run))
    if counts.imported or counts.updated:
        say(_INDEX_NOTE, stderr=json)


def _run(files: Sequence[Path], options: Options, *, dry_run: bool, report_to_stderr: bool) -> ImportCounts:
    for path in files:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise Refusal(f"{path} is not a regular file. Save it to one first.")
    with unopened_log(writes=not dry_run) as (log, viewer), progress_bar("Importing", "stored") as progress:
        candidates = (ExportFile(path) for path in files if not path.is_dir())
        if export := next((each for each in candidates if each.is_ours), None):
            if len(files) > 1:
                raise Refusal(f"{export.path} is our own export, which must be imported by itself.")
            if options.visible_to:
                raise Refusal(f"{export.path} is our own export, which keeps its audiences. Leave out --visible-to.")
            return restore(log, viewer, read_backup(export), dry_run=dry_run, progress=progress)
        readings = read_files(files, options)
        require_readable(readings, options)
        for reading in readings:
            say(*describe(reading), stderr=report_to_stderr)
            for problem in reading.bad:
                say(f"Skipped: {problem}.", stderr=True)
        return import_readings(log, viewer, readings, options, dry_run=dry_run, progress=progress)


def _summary(counts: ImportCounts, *, dry_run: bool) -> Iterator[str]:
    yield from (f"Warning: {warning}" for warning in counts.warnings)
    prefix = "Dry run, nothing stored: " if dry_run else ""
    stored = f"{counts.imported:,} imported, {counts.updated:,} updated, {counts.unchanged:,} unchanged"
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.skipped.items())
    yield f"{prefix}{stored}, {counts.skipped.total():,} skipped{f' ({reasons})' if reasons else ''}."
    if "private" in counts.skipped:
        yield (
            "To import the private ones, name who may see them with --visible-to. "
            "With --include-private instead, every reader of the log will see them."
        )


def _word_pair(given: str) -> tuple[str, str]:
    """Their word can hold an equals sign, and ours has none."""
    theirs, _, ours = given.rpartition("=")
    if not theirs.strip():
        raise Refusal(f"--read-as takes a pair with = between, not {quoted(given)}.")
    return theirs.strip(), ours.strip()


def _mapped(mappings: Sequence[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for given in mappings:
        field, equals, column = (part.strip() for part in given.partition("="))
        if not equals:
            raise Refusal(f"--map takes a pair with = between, not {quoted(given)}.")
        if field not in FIELDS:
            raise Refusal(f"--map has no field {quoted(field)}. The fields are {', '.join(FIELDS)}.")
        columns.setdefault(field, []).extend([column] if column else [])
    return columns
