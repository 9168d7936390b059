"""Prints Harbor's verdict on each ATIF file, and fails if it refuses any."""

import sys

from harbor.utils.trajectory_validator import TrajectoryValidator

refused = False
for path in sys.argv[1:]:
    validator = TrajectoryValidator()
    if validator.validate(path):
        print("valid", path)
    else:
        refused = True
        print("refused", path, validator.get_errors())
sys.exit(refused)
