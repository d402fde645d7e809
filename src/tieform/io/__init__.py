"""Reading and writing networks: data files, run directories and Python objects."""
