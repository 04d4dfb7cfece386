"""The parts of scripts/soak.py: random values, random scenes, and the checks on their results."""
