"""Maps that only lighting reads: decoded when they are drawn, and converted to what `Material` takes."""
