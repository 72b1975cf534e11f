"""Models and rules, without I/O."""
