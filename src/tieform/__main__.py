"""`python -m tieform`."""

from tieform.cli import main

if __name__ == "__main__":
    main()
