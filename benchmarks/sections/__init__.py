"""Each module here is a section: a list of `TABLES`, whose cases each measure one row."""

from benchmarks.sections import (
    accuracy,
    build,
    cast,
    defaults,
    latency,
    render,
    scaling,
    sensors,
    values,
    volumes,
    wide,
)

SECTIONS = {
    module.__name__.rpartition(".")[2]: module.TABLES
    for module in (
        render,
        accuracy,
        cast,
        build,
        latency,
        values,
        scaling,
        sensors,
        defaults,
        wide,
        volumes,
    )
}
