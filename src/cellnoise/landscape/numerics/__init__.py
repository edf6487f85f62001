"""A landscape's equations, on a grid. Nothing here knows of instruments or intervals."""
