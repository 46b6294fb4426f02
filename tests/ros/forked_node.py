"""What `Forked` runs in its child: the node's own `main`, in a started process's surroundings."""

import os
import sys

from ros2_twins.ros.__main__ import main

if __name__ == "__forked__":
    sys.argv[1:], environment, log = globals()["order"]
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    main()
