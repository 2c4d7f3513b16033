"""Reading a dataset's shards with the webdataset package."""

import gc
import warnings

import webdataset


def samples_in(folder, decoders=("rgba8",)):
    """Return the decoded samples of all shards, in order."""
    shards = sorted(map(str, folder.glob("*.tar")))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)  # The package leaves its files to the collector.
        samples = list(webdataset.WebDataset(shards, shardshuffle=False).decode(*decoders)) if shards else []
        gc.collect()
    return samples
