"""The keys that alert senders sign in with."""

import re
from collections.abc import Sequence

from incident_log.app.domain import readers
from incident_log.app.domain.alerts.models import AlertKey
from incident_log.app.domain.errors import Refusal
from incident_log.app.store.queries.alerts import alert_keys
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.use_case import reads, writes

list_keys = reads(alert_keys.listed)
revoke_keys = writes(alert_keys.revoke)
find_key = reads(alert_keys.find_live)


@writes
def create_key(tx: Transaction, name: str, visible_to: Sequence[str] | None = None) -> tuple[str, list[AlertKey]]:
    """The new key, and the older ones of that name that still work."""
    if not re.fullmatch(r"\w[\w .@/-]{0,63}(?<! )", name):
        raise Refusal("NAME must be at most 64 letters, digits, spaces or . _ - @ /, such as prometheus-eu.")
    older = [key for key in alert_keys.listed(tx) if key.name == name and not key.revoked_at]
    if_blank = "Leave it out for a key whose incidents everyone may read."
    audience = () if visible_to is None else readers.audience_option(visible_to, if_blank)
    return alert_keys.create(tx, name, audience), older
