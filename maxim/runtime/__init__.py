"""Running a body: the one loop, its clock and safety policy, and what it feeds."""
