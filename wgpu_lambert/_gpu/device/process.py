"""Whether this process is wgpu-lambert's own, or a host program's whose settings must be left alone.

The command imports this as it starts, so it imports nothing itself.
"""

is_ours = False


def claim_process() -> None:
    """Declare that no other code here uses wgpu, so that wgpu may be set up for our renderer alone.

    The command and the dataset workers call this before they look for adapters.
    """
    global is_ours
    is_ours = True
