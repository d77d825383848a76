"""Decision diagrams and distributions, against HiGHS and against other libraries."""
