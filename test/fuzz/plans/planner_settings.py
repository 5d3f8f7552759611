"""Settings that make PostgreSQL choose other nodes for the same query."""

from random import Random

from harness.cluster import Settings


def _without(*methods: str) -> Settings:
    return {f"enable_{method}": "off" for method in methods}


_PARALLEL: Settings = {
    "max_parallel_workers_per_gather": 2,
    "parallel_setup_cost": 0,
    "parallel_tuple_cost": 0,
    "min_parallel_table_scan_size": 0,
    "min_parallel_index_scan_size": 0,
}

# PostgreSQL 19 then aggregates below joins whenever it can gain by that.
_EAGER: Settings = {"min_eager_agg_group_size": 0}

# One is drawn from each list.
_CHOICES: list[list[Settings]] = [
    [
        {},
        _without("hashjoin", "mergejoin"),
        _without("hashjoin", "mergejoin", "material", "memoize"),
        _without("hashjoin", "nestloop"),
        _without("mergejoin", "nestloop"),
    ],
    [{}, _without("hashagg"), _without("sort")],
    [
        {},
        {},
        _without("seqscan"),
        _without("seqscan", "indexscan"),
        _without("seqscan", "bitmapscan"),
    ],
    [{}, {}, {}, _PARALLEL],
    [*4 * [{}], {"enable_partitionwise_join": "on", "enable_partitionwise_aggregate": "on"}],
    [*4 * [{}], {"join_collapse_limit": 1, "from_collapse_limit": 1}],
    [{}, _EAGER],
]


def draw_settings(random: Random) -> Settings:
    return {name: value for each in _CHOICES for name, value in random.choice(each).items()}
