"""The work behind the commands `run`, `bench`, `probe`, `doctor` and `new`."""
