"""`python -m ros2_twins` is the `twins` command."""

from ros2_twins.cli import main

if __name__ == "__main__":
    main()
