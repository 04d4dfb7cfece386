# Queries other than the closest hit.
