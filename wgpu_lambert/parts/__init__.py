"""Arrays from files and from other libraries, turned into a plain tree of meshes and materials.

Nothing here knows of a `Scene`, so both `scene.add` and the readers of files can use it.
"""
