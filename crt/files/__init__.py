"""Users' files in, videos out. Each parsing library is imported when its format is first used."""
