"""Loading a network and running it: the backbone's download, quantisation, the cache and ONNX Runtime."""
