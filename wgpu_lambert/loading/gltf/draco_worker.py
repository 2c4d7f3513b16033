"""The child process of `draco.decode`. Its arguments are the number of streams and the bytes it may use."""

import io
import sys


def main() -> None:
    import DracoPy
    import numpy as np

    if sys.platform == "linux":  # elsewhere only the parent's time limit applies
        import resource

        ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
        limit = int(sys.argv[2]) if ceiling == resource.RLIM_INFINITY else min(int(sys.argv[2]), ceiling)
        resource.setrlimit(resource.RLIMIT_AS, (limit, ceiling))
    request, reply = io.BytesIO(sys.stdin.buffer.read()), io.BytesIO()
    for _ in range(int(sys.argv[1])):
        mesh = DracoPy.decode(np.load(request).tobytes())
        arrays = {str(attribute["unique_id"]): attribute["data"] for attribute in mesh.attributes}
        if hasattr(mesh, "faces"):
            arrays["faces"] = mesh.faces
        for array in (list(arrays), *arrays.values()):
            np.save(reply, array, allow_pickle=False)
    sys.stdout.buffer.write(reply.getbuffer())


if __name__ == "__main__":
    main()
