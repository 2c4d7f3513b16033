"""What a render returns, and how it is shown and saved."""
