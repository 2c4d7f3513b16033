"""What the viewer puts on screen: the restyled scene, one of its outputs, and text over it."""
