"""The stressed table, and the random statements that read, write and maintain it."""

from random import Random

# Four rows on a page make three segments, and leave room for HOT updates.
ROWS = 10_000

# `rare` is nearly always 0, so that a condition on it skips pages.
VALUES = (
    "(random() * 999)::int, (random() * 999)::int, (random() * 999)::numeric(7,2),"
    " nullif('w' || (random() * 5)::int, 'w0'), (random() < 0.02)::int"
)
COLUMNS = "plain, indexed, amount, word, rare"

CREATE = f"""
DROP TABLE IF EXISTS stressed;
CREATE TABLE stressed (id int, plain int, indexed int, amount numeric(7,2), word text, rare int,
                       padding text DEFAULT repeat('.', 140)) WITH (fillfactor = 10);
INSERT INTO stressed (id, {COLUMNS}) SELECT g, {VALUES} FROM generate_series(1, {ROWS}) g;
UPDATE stressed SET rare = 0 WHERE rare > 0;
CREATE INDEX ON stressed (id);
CREATE INDEX ON stressed (indexed);
ANALYZE stressed
"""
OWN_WRITE = f"INSERT INTO stressed (id, {COLUMNS}) VALUES (0, {VALUES})"


def query(random: Random) -> str:
    """The sets of columns overlap, so scans add columns to each other's row groups."""
    bound = random.randrange(200, 600)
    condition = random.choice(
        [
            f"plain < {bound}",
            f"rare > {random.randrange(2) - 1} AND indexed < {bound}",
            f"amount < {bound} AND plain > indexed",
            f"word = 'w{random.randrange(1, 6)}'",
            "rare > 0",
        ]
    )
    scan = f"SELECT ctid FROM stressed WHERE {condition}"
    # A whole plan finds its pages by itself, and has workers of its own.
    groups = f"SELECT id / 64, count(*), sum(id), sum(plain) FROM stressed WHERE {condition}"
    return random.choice([scan, f"{groups} GROUP BY 1"])


def write(random: Random, writer: int, writers: int) -> str:
    """Each writer has its own ids, so none deadlocks."""

    def some_id() -> int:
        return random.randrange(1 + writer, ROWS + 1, writers)

    def update() -> str:
        return f"UPDATE stressed SET ({COLUMNS}) = ({VALUES}) WHERE id = {some_id()};"

    moved = some_id()
    own = f"id % {writers} = {(1 + writer) % writers}"
    tail = f"generate_series({ROWS + 1}, {ROWS + 400}) id WHERE {own}"
    weights: dict[str, float] = {
        f"UPDATE stressed SET plain = 999 - plain, amount = plain WHERE id = {some_id()}": 30,
        update(): 30,
        f"BEGIN; SET LOCAL synchronous_commit = off; {update()} COMMIT": 20,
        f"BEGIN; {update()} PREPARE TRANSACTION '{writer}'; SELECT pg_sleep(0.01);"
        f"{random.choice(['COMMIT', 'ROLLBACK'])} PREPARED '{writer}'": 5,
        f"DELETE FROM stressed WHERE id = {moved};"
        f"INSERT INTO stressed (id, {COLUMNS}) VALUES ({moved}, {VALUES})": 20,
        f"BEGIN; {update()} ROLLBACK": 5,
        f"BEGIN; {update()} SAVEPOINT s; {update()} ROLLBACK TO s;SELECT pg_sleep(0.02); COMMIT": 5,
        f"SELECT id FROM stressed WHERE id = {some_id()} FOR UPDATE": 5,
        f"UPDATE stressed SET rare = 0 WHERE rare > 0 AND {own}": 3,
        f"INSERT INTO stressed (id, {COLUMNS}) SELECT id, {VALUES} FROM {tail}": 0.3,
        f"DELETE FROM stressed WHERE id > {ROWS} AND {own}": 1,
    }
    return _choose(random, weights)


def vacuum(random: Random) -> str:
    weights: dict[str, float] = {
        # Truncation waits for a moment without readers, which would leave few other runs.
        "VACUUM (TRUNCATE false, INDEX_CLEANUP on) stressed": 90,
        "VACUUM (INDEX_CLEANUP on) stressed": 3,
        "VACUUM (TRUNCATE false, FREEZE) stressed": 2,
    }
    return _choose(random, weights)


def control_cache(random: Random) -> str:
    weights: dict[str, float] = {
        "SELECT": 95,
        "SELECT offload.evict('stressed')": 2,
        "SELECT offload.prewarm('stressed', '{plain,word}')": 1,
        "SELECT count(*) FROM offload.cache": 2,
    }
    return _choose(random, weights)


def _choose(random: Random, weights: dict[str, float]) -> str:
    return random.choices(list(weights), list(weights.values()))[0]
