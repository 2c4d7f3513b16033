"""What every layer needs, and is not particular to rendering."""
