"""Fills or empties the cache for the tables that a query names."""

import re

from harness.session import Session


def _named_tables(query: str) -> str:
    return f"""pg_class t WHERE relkind = 'r' AND pg_table_is_visible(t.oid) AND t.oid >= 16384
        AND coalesce(pg_partition_root(t.oid), t.oid)::regclass::text = ANY ({_words(query)})"""


def _words(query: str) -> str:
    return "'{" + ",".join(set(re.findall(r"\w+", query.lower()))) + "}'"


def make_resident(session: Session, query: str) -> None:
    """Covers the columns that the query names, as far as devices have their types."""
    session.execute(f"""
        SET statement_timeout = 0;
        SELECT offload.prewarm(attrelid, array_agg(attname::text))
        FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid, {_named_tables(query)}
          AND t.oid = attrelid AND attname = ANY ({_words(query)}) AND attnum > 0
          AND typcategory IN ('B', 'D', 'E', 'N', 'S', 'T', 'U') AND typname !~ 'json'
        GROUP BY attrelid;
        RESET statement_timeout""")


def evict(session: Session, query: str) -> None:
    session.execute(f"SELECT offload.evict(t.oid) FROM {_named_tables(query)}")
