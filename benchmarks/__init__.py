"""Speed beside the peers: ./run python -m benchmarks"""
