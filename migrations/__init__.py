"""Alembic migrations. A released one is never edited."""

import threading

# Alembic keeps the running migration in a module global, which two logs in one process would share.
one_at_a_time = threading.Lock()
