"""The same small picture, as a whole script for each renderer. Arguments: PATH THREADS."""
