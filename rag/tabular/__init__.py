"""Users' tables in, and exports out."""
