"""Small dense networks: matrix products, layers and Adam."""
