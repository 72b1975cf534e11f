"""Testing a column against a list that is bound as one value.

With `IN (?, ?, …)` the SQL changes with the list's length. It must then be built and prepared again at each run,
and both databases limit that length.
"""

from typing import Any

from sqlalchemy import ARRAY, JSON, ColumnElement, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


def is_listed(column: ColumnElement[Any], name: str = "ids") -> ColumnElement[bool]:
    """Whether the column's value is in the list that is bound to `name`."""
    values = bindparam(name, type_=ARRAY(column.type, dimensions=1).with_variant(JSON(), "sqlite"))
    return _IsListed(column, values).as_comparison(1, 2)


class _IsListed(FunctionElement[bool]):
    inherit_cache = True


@compiles(_IsListed)
def _compile(element: _IsListed, compiler: Any, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in element.clauses)
    if compiler.dialect.name == "postgresql":
        return f"{column} = ANY({values})"
    return f"{column} IN (SELECT value FROM json_each({values}))"
