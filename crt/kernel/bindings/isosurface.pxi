# Isosurfaces of grids.
