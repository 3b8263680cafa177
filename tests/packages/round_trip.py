"""The main job, for a wheel that was installed with nothing but NumPy."""

import numpy as np

import gpuferry

data = np.random.default_rng(1).integers(0, 256, 32 << 20, dtype=np.uint8)
assert np.array_equal(gpuferry.to_host(gpuferry.to_device(data)), data)
print("The round trip from", gpuferry.__path__[0], "was right.")
