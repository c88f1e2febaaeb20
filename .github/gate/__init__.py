"""The parts of the GitHub action. They need Python 3.8 and nothing but its standard library."""
