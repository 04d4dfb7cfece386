"""Figures for papers and notebooks, built on the public API and on plotting libraries."""
