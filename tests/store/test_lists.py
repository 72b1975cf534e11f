"""A list that is bound as one value may have any length and any text."""

from sqlalchemy import select

from incident_log.app.domain.access.viewer import SYSTEM
from incident_log.app.store.lists import is_listed
from incident_log.app.store.tables import terms

ODD = ['a"b', "back\\slash", "{1,2}", "NULL", "007", "ü 🔥", ""]


def test_texts_match_as_they_are(store):
    query = select(terms.c.term).where(is_listed(terms.c.term, "terms"))
    with store.writing(SYSTEM) as tx:
        tx.insert(terms, [{"term": term, "documents": 1} for term in [*ODD, "7"]])
        for wanted in (ODD, [], *([each] for each in ODD)):
            assert sorted(tx.select(query, {"terms": wanted}).scalars()) == sorted(wanted)


def test_a_list_may_have_more_values_than_a_statement_may_bind(store):
    query = select(terms.c.term).where(is_listed(terms.c.documents))
    with store.writing(SYSTEM) as tx:
        tx.insert(terms, [{"term": str(number), "documents": number} for number in (-1, 5, 2**62)])
        found = tx.select(query, {"ids": [*range(300_000), 2**62]}).scalars()
        assert sorted(map(int, found)) == [5, 2**62]
