"""History coming in and going out."""
