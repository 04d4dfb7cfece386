"""crt timed beside other ray tracers. `python -m benchmarks --help` lists the sections."""
