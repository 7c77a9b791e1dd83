"""`python -m brakelab.app` is the `brakelab` command."""

from brakelab.app.cli import main

if __name__ == "__main__":
    main()
