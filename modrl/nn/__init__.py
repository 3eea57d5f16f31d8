"""Small networks: matrix products, layers and Adam."""
