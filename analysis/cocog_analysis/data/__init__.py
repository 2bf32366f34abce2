"""The trials that go into an analysis: recorded or imported, tidy, and less exclusions."""
